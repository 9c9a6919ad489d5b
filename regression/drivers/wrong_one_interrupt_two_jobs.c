// One interrupt is taken to mean that both jobs have ended.
// Finding: read-before-completion

#include "driver.h"

int main(void) {
  prepare();
  irq_off();
  run_model(0);
  run_model(1);
  delay_us(200);
  irq_on();
  await(JOB_DONE);
  const uint8_t first = out[1][0]; /* BUG */
  finish();
  return first != model_golden[0];
}
