// Leaves out the flag that makes a destination a VTCM address.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  fill_descriptor()->flags = VNPU_DESCRIPTOR_FILL;
  START_CHANNEL_0(board_physical(fill_descriptor()));
  await_channel_0();
  return 0;
}
