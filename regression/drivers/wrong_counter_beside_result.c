// A variable shares a cache line with what the device writes.
// Finding: shared-cache-line

#include "driver.h"

int main(void) {
  prepare();
  describe(desc, PA(dst), PA(src), 32, 0);
  clean(desc, 64);
  clean(src, 64);
  clean(dst, 64);
  dma_start(0, desc);
  *(volatile uint8_t*)&dst[40] = 1; /* BUG */
  dma_wait(0);
  return 0;
}
