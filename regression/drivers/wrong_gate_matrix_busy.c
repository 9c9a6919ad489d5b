// Runtime PM gates the matrix and vector clocks for 50 us while a job runs.
// Finding: cut-while-busy

#include "driver.h"

int main(void) {
  up();
  ring_up();
  memcpy(in, model_input, sizeof in);
  submit(model_job(args[0], in, out[0]));
  delay_us(2);
  request(VNPU_SYSTEM_CLOCK_REQUEST, 9); /* BUG */
  delay_us(50);
  request(VNPU_SYSTEM_CLOCK_REQUEST, 15);
  hex("status", finish());
  return verdict(out[0]);
}
