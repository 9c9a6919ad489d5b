// A job's input is reused as soon as a reset has been requested.
// Finding: write-while-owned

#include "driver.h"

int main(void) {
  prepare();
  run_model(0);
  delay_us(3);
  wr(VNPU_SYSTEM_RESET_REQUEST, 1);
  pattern(in, sizeof in, 2); /* BUG */
  while (rd(VNPU_SYSTEM_RESET_STATUS)) {
  }
  return 0;
}
