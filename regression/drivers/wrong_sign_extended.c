// A pointer is sign-extended into a 64-bit descriptor address.
// Finding: device-error

#include "driver.h"

int main(void) {
  up();
  pattern(src, 4096, 1);
  describe(desc, (int64_t)(intptr_t)dst, PA(src), 4096, 0);
  dma_start(0, desc); /* BUG */
  await(DMA_DONE);
  return !same(src, dst, 4096);
}
