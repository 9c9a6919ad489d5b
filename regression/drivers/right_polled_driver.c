// A polled driver, all interrupts masked, which sleeps on the timer between polls of job.completed.

#include "driver.h"

int main(void) {
  up();
  wr(VNPU_INTERRUPT_ENABLE, 0);
  ring_up();
  memcpy(in, model_input, sizeof in);
  submit(model_job(args[0], in, out[0]));
  while (rd(VNPU_JOB_COMPLETED) != 1) {
    arm_timer(ticks() + 10000);
    __asm__ volatile("wfi");
  }
  return verdict(out[0]);
}
