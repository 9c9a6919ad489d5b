// No fence between the descriptor's stores and the start; none after the interrupt.
// Finding: missing-barrier

#include "driver.h"

int main(void) {
  up();
  pattern(src, 4096, 1);
  wr(VNPU_DMA_DESCRIPTOR_LOW(0), PA(desc));
  wr(VNPU_DMA_DESCRIPTOR_HIGH(0), 0);
  describe(desc, PA(dst), PA(src), 4096, 0);
  wr(VNPU_DMA_CONTROL(0), 1); /* BUG */
  await(DMA_DONE);
  return !same(src, dst, 4096);
}
