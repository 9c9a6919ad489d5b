// main returns while a DMA is still running.
// Finding: work-in-flight

#include "driver.h"

int main(void) {
  up();
  describe(desc, 0x82000000, 0x81000000, 1 << 20, 0);
  dma_start(0, desc); /* BUG */
  return 0;
}
