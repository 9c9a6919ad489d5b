// Starts a channel on a list that is empty.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  START_CHANNEL_0(fill_descriptor()->next);
  await_channel_0();
  return 0;
}
