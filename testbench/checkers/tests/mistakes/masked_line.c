// Enables the source in the NPU, but not the NPU's line in the CPU.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  NPU(VNPU_INTERRUPT_ENABLE) = VNPU_INTERRUPT_ENABLE_DMA_DONE_MASK;
  START_CHANNEL_0(board_physical(fill_descriptor()));
  WAIT_FOR_INTERRUPT();
  return 0;
}
