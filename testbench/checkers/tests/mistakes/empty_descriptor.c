// Leaves the rows of a descriptor at 0.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  fill_descriptor()->rows = 0;
  START_CHANNEL_0(board_physical(fill_descriptor()));
  await_channel_0();
  return 0;
}
