// The barrier orders memory with memory, but not with the register write.
// Finding: missing-barrier

#include "driver.h"

int main(void) {
  prepare();
  describe(desc, PA(dst), PA(src), 4096, 0);
  wr(VNPU_DMA_DESCRIPTOR_LOW(0), PA(desc));
  __asm__ volatile("fence w, w" ::: "memory");
  wr(VNPU_DMA_CONTROL(0), 1); /* BUG */
  dma_wait(0);
  return !same(src, dst, 4096);
}
