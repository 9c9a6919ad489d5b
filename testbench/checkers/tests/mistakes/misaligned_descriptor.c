// Links to a descriptor that has only the alignment of its members.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  fill_descriptor()->next = VNPU_DDR_BASE + 0x100008;
  START_CHANNEL_0(board_physical(fill_descriptor()));
  await_channel_0();
  return 0;
}
