// Waits, with no timeout, for a chain that it never starts.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  NPU(VNPU_INTERRUPT_ENABLE) = VNPU_INTERRUPT_ENABLE_DMA_DONE_MASK;
  NPU(VNPU_DMA_DESCRIPTOR_LOW(0)) = (uint32_t)board_physical(fill_descriptor());
  UNMASK_NPU_LINE();
  WAIT_FOR_INTERRUPT();
  return 0;
}
