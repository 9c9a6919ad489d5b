// VTCM is trusted across a power cycle of the core.
// Finding: lost-vtcm

#include "driver.h"

int main(void) {
  up();
  pattern(src, 4096, 1);
  describe(desc, 0, PA(src), 4096, VNPU_DESCRIPTOR_DESTINATION_VTCM);
  dma_start(0, desc);
  await(DMA_DONE);
  request(VNPU_SYSTEM_CLOCK_REQUEST, 0);
  request(VNPU_SYSTEM_POWER_REQUEST, 0); /* BUG */
  up();
  describe(desc, PA(dst), 0, 4096, VNPU_DESCRIPTOR_SOURCE_VTCM);
  dma_start(0, desc);
  await(DMA_DONE);
  hex("dst[0]", *(volatile uint32_t*)dst);
  hex("dst[1]", *(volatile uint32_t*)(dst + 4));
  return !same(src, dst, 4096);
}
