// Takes the doorbell for a flag, and writes 1 for its second job too.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  start_ring();
  RING_AND_WAIT(1);
  RING_AND_WAIT(1);
  return 0;
}
