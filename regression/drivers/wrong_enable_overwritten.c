// The DMA code assigns interrupt.enable, so a job's wait sleeps until its timeout, and then passes.
// Finding: masked-interrupt

#include "driver.h"

int main(void) {
  prepare();
  wr(VNPU_INTERRUPT_ENABLE, JOB_DONE);
  wr(VNPU_INTERRUPT_ENABLE, DMA_DONE); /* BUG */
  run_model(0);
  await(JOB_DONE);
  finish();
  return verdict(out[0]);
}
