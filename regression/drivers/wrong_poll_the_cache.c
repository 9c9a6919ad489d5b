// A done bit is polled with no invalidation.
// Finding: missing-invalidate

#include "driver.h"

int main(void) {
  prepare();
  cached_copy();
  volatile uint32_t* flags = &desc->flags;
  while (*flags >> 31 == 0) { /* BUG */
  }
  return 0;
}
