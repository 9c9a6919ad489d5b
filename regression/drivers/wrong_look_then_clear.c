// The driver looks for finished jobs first, and clears the source afterwards.
// Finding: discarded-event

#include "driver.h"

int main(void) {
  prepare();
  irq_off();
  run_model(0);
  ring[1] = model_job(args[1], in, out[1]);
  ring[2] = model_job(args[2], in, out[2]);
  fence();
  wr(VNPU_JOB_DOORBELL, 3);
  for (uint32_t seen = 0; seen != 3;) {
    __asm__ volatile("wfi");
    const uint32_t state = rd(VNPU_INTERRUPT_STATE);
    seen = rd(VNPU_JOB_COMPLETED);
    wr(VNPU_INTERRUPT_STATE, state); /* BUG */
  }
  return 0;
}
