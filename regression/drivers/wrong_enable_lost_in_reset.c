// Recovery does not enable the interrupt again, and the wait's timeout hides that.
// Finding: masked-interrupt

#include "driver.h"

int main(void) {
  prepare();
  wr(VNPU_SYSTEM_RESET_REQUEST, 1); /* BUG */
  while (rd(VNPU_SYSTEM_RESET_STATUS)) {
  }
  ring_up();
  run_model(0);
  while (rd(VNPU_JOB_COMPLETED) != submitted) await(JOB_DONE);
  return verdict(out[0]);
}
