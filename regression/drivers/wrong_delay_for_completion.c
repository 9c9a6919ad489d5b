// A long delay stands in for the wait, while the handler runs unheeded.
// Finding: read-before-completion

#include "driver.h"

int main(void) {
  prepare();
  run_model(0);
  delay_us(200);
  const uint8_t first = out[0][0]; /* BUG */
  finish();
  return first != model_golden[0];
}
