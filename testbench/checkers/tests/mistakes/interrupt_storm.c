// Its handler writes 0 to clear a source, where it takes a 1.

#include "testbench/checkers/tests/mistakes/rig.h"

static void handle_interrupt(void) { NPU(VNPU_INTERRUPT_STATE) = 0; }

int main(void) {
  bring_up();
  board_on_interrupt(handle_interrupt);
  NPU(VNPU_INTERRUPT_ENABLE) = VNPU_INTERRUPT_ENABLE_DMA_DONE_MASK;
  START_CHANNEL_0(board_physical(fill_descriptor()));
  board_sleep_until(1000);
  return 0;
}
