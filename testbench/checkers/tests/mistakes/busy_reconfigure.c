// Gives a channel its next chain without waiting for the first.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  START_CHANNEL_0(board_physical(fill_descriptor()));
  NPU(VNPU_DMA_DESCRIPTOR_LOW(0)) = (uint32_t)board_physical(fill_descriptor());
  await_channel_0();
  return 0;
}
