// The interrupt of chains is enabled for that of jobs, and the wait's timeout hides that.
// Finding: masked-interrupt

#include "driver.h"

int main(void) {
  prepare();
  wr(VNPU_INTERRUPT_ENABLE, DMA_DONE);
  run_model(0);
  await(JOB_DONE); /* BUG */
  finish();
  return verdict(out[0]);
}
