// The result is read through the cache.
// Finding: missing-invalidate

#include "driver.h"

int main(void) {
  prepare();
  (void)*(volatile uint8_t*)dst;
  cached_copy();
  dma_wait(0);
  fence();
  const bool is_right = same(src, dst, 4096); /* BUG */
  return !is_right;
}
