// The matrix and vector domains are powered off mid-job and left off. No timeout.
// Finding: cut-while-busy

#include "driver.h"

int main(void) {
  up();
  ring_up();
  memcpy(in, model_input, sizeof in);
  submit(model_job(args[0], in, out[0]));
  delay_us(2);
  request(VNPU_SYSTEM_POWER_REQUEST, 1); /* BUG */
  irq_off();
  while (!(fired & JOB_DONE)) {
    __asm__ volatile("wfi");
    irq_on();
    irq_off();
  }
  return verdict(out[0]);
}
