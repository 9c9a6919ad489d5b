// On a timeout, the output is reused before the reset. The job had not reached it yet.
// Finding: write-while-owned

#include "driver.h"

int main(void) {
  prepare();
  run_model(0);
  out[0][8] = 77; /* BUG */
  reset();
  return 0;
}
