// Turns translation on, and maps nothing.

#include "testbench/checkers/tests/mistakes/rig.h"

static _Alignas(VNPU_PAGE_BYTES) uint64_t page_table[VNPU_PAGE_ENTRIES];

int main(void) {
  bring_up();
  NPU(VNPU_IOMMU_DIRECT_TABLE_LOW) = (uint32_t)board_physical(page_table);
  NPU(VNPU_IOMMU_CONTROL) = VNPU_IOMMU_CONTROL_ENABLED_MASK;
  START_CHANNEL_0(VNPU_DDR_BASE + 0x100040);
  await_channel_0();
  return 0;
}
