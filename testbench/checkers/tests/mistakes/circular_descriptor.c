// Closes its descriptors into a ring.

#include "testbench/checkers/tests/mistakes/rig.h"

static _Alignas(VNPU_DESCRIPTOR_ALIGNMENT) struct vnpu_descriptor ring[3];

int main(void) {
  bring_up();
  for (int i = 0; i < 3; ++i) {
    ring[i] = *fill_descriptor();
    ring[i].next = board_physical(&ring[(i + 1) % 3]);
  }
  START_CHANNEL_0(board_physical(ring));
  await_channel_0();
  return 0;
}
