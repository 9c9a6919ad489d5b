// Uses more DMA channels than the device has.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  NPU(VNPU_DMA_PRIORITY(NPU(VNPU_ID_DMA_CHANNELS))) = 1;
  return 0;
}
