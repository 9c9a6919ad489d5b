// Gives the DMA channels a page table, but never enables the IOMMU.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  NPU(VNPU_IOMMU_DIRECT_TABLE_LOW) = 0x80100000;
  START_CHANNEL_0(board_physical(fill_descriptor()));
  await_channel_0();
  return 0;
}
