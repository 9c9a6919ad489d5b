// Waits for a chain's interrupt, but has enabled that of jobs.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  listen_for(VNPU_INTERRUPT_ENABLE_JOB_DONE_MASK);
  START_CHANNEL_0(board_physical(fill_descriptor()));
  await_interrupt();
  return 0;
}
