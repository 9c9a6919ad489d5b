// The input buffer is freed and reused (poisoned) straight after the doorbell.
// Finding: write-while-owned

#include "driver.h"

int main(void) {
  up();
  ring_up();
  memcpy(in, model_input, sizeof in);
  submit(model_job(args[0], in, out[0]));
  pattern(in, sizeof in, 0xdead); /* BUG */
  hex("status", finish());
  return verdict(out[0]);
}
