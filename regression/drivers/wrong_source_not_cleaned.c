// The source is not cleaned. The firmware's first cache operation comes only later.
// Finding: missing-clean

#include "driver.h"

int main(void) {
  prepare();
  describe(desc, PA(dst), PA(src), 4096, 0);
  dma_start(0, desc); /* BUG */
  dma_wait(0);
  fence();
  invalidate(dst, 4096);
  return !same(src, dst, 4096);
}
