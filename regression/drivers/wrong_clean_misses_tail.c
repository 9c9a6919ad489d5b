// A clean does not round an unaligned start down, and so misses the last line.
// Finding: missing-clean

#include "driver.h"

int main(void) {
  prepare();
  describe(desc, PA(dst), PA(src + 24), 1024, 0);
  clean(desc, sizeof *desc);
  clean(dst, 1024);
  for (int i = 0; i < 1024; i += 64) clean(src + 24 + i, 1); /* BUG */
  dma_start(0, desc);
  dma_wait(0);
  return 0;
}
