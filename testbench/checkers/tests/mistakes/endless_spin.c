// Spins on a flag of its handler, whose source it has not enabled.

#include "testbench/checkers/tests/mistakes/rig.h"

static volatile bool done;

static void handle_interrupt(void) {
  NPU(VNPU_INTERRUPT_STATE) = VNPU_INTERRUPT_STATE_DMA_DONE_MASK;
  done = true;
}

int main(void) {
  bring_up();
  board_on_interrupt(handle_interrupt);
  START_CHANNEL_0(board_physical(fill_descriptor()));
  while (!done) {
  }
  return 0;
}
