// Starts a channel, and has not told it where its descriptor is.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  NPU(VNPU_DMA_CONTROL(0)) = VNPU_DMA_CONTROL_START_MASK;
  await_channel_0();
  return 0;
}
