// Jobs are polled between sleeps from when the interrupt is given to DMA. Later the interrupt is
// masked altogether, for one long sleep.

#include "driver.h"

static void nap(uint32_t us) {
  arm_timer(ticks() + us * 10);
  __asm__ volatile("wfi");
}

int main(void) {
  prepare();
  wr(VNPU_INTERRUPT_ENABLE, JOB_DONE);
  wr(VNPU_INTERRUPT_ENABLE, DMA_DONE);
  run_model(0);
  while (rd(VNPU_JOB_COMPLETED) != submitted) nap(1000);
  wr(VNPU_INTERRUPT_ENABLE, 0);
  run_model(1);
  do {
    nap(5000);
  } while (rd(VNPU_JOB_COMPLETED) != submitted);
  return verdict(out[0]) || verdict(out[1]);
}
