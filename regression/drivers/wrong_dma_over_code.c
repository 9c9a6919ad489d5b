// DMA source and destination are swapped, so the device overwrites the firmware's .text.
// Finding: transfer-into-code

#include "driver.h"

int main(void) {
  up();
  describe(desc, 0x80000000 /* BUG */, PA(dst), 2048, 0);
  dma_start(0, desc);
  await(DMA_DONE);
  return 0;
}
