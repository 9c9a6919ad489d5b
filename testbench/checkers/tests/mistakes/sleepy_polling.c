// Polls the wrong bit after its chain has ended, and sleeps between reads.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  START_CHANNEL_0(board_physical(fill_descriptor()));
  await_channel_0();
  NPU(VNPU_INTERRUPT_STATE) = VNPU_INTERRUPT_STATE_DMA_DONE_MASK;
  while ((NPU(VNPU_DMA_STATUS(0)) & VNPU_DMA_STATUS_FAILED_MASK) == 0) {
    board_sleep_until(board_now_us() + 1000);
  }
  return 0;
}
