// The second descriptor of a chain reads VTCM without ORDERED (the guide's own warning).
// Finding: unordered-chain

#include "driver.h"

int main(void) {
  up();
  pattern(src, 4096, 1);
  describe(&desc[0], 0, PA(src), 4096, VNPU_DESCRIPTOR_DESTINATION_VTCM);
  desc[0].next = PA(&desc[1]);
  describe(&desc[1], PA(dst), 0, 4096, VNPU_DESCRIPTOR_SOURCE_VTCM); /* BUG */
  dma_start(0, desc);
  await(DMA_DONE);
  bool ok = same(src, dst, 4096);
  put(ok ? "copy right\n" : "copy WRONG\n");
  return !ok;
}
