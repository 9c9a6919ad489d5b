// The matrix and vector domains lose power for 50 us in the middle of a job.
// Finding: cut-while-busy

#include "driver.h"

int main(void) {
  up();
  ring_up();
  memcpy(in, model_input, sizeof in);
  submit(model_job(args[0], in, out[0]));
  delay_us(2);
  request(VNPU_SYSTEM_POWER_REQUEST, 1); /* BUG */
  hex("busy", rd(VNPU_JOB_STATUS));
  delay_us(50);
  request(VNPU_SYSTEM_POWER_REQUEST, 7);
  hex("status", finish());
  return verdict(out[0]);
}
