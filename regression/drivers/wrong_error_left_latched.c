// The first error is never cleared, so it is read again for the second.
// Finding: stale-error
// Options: --waive device-error

#include "driver.h"

int main(void) {
  prepare();
  for (int i = 0; i < 2; ++i) {
    submit((struct vnpu_job){.flags = 2});
    finish();
    (void)rd(VNPU_ERROR_CAUSE); /* BUG */
  }
  return 0;
}
