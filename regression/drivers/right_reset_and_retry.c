// A job is abandoned by a reset, and run again from entry 0.

#include "driver.h"

int main(void) {
  prepare();
  run_model(0);
  delay_us(2);
  reset();
  submitted = 0;
  memcpy(in, model_input, sizeof in);
  run_model(0);
  finish();
  wr(VNPU_PERF_CONTROL, 1);
  return verdict(out[0]) || rd(VNPU_PERF_CYCLES_LOW) == 0;
}
