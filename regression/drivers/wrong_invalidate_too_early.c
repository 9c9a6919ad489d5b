// The result is invalidated while the transfer may still run.
// Finding: missing-invalidate

#include "driver.h"

int main(void) {
  prepare();
  cached_copy();
  delay_us(50);
  invalidate(dst, 4096); /* BUG */
  dma_wait(0);
  fence();
  return !same(src, dst, 4096);
}
