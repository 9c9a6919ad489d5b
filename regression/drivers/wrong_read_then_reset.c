// After a timeout, the output is taken as it is, and the job is then abandoned.
// Finding: read-before-completion

#include "driver.h"

int main(void) {
  prepare();
  run_model(0);
  const uint8_t result = out[0][0]; /* BUG */
  reset();
  return result;
}
