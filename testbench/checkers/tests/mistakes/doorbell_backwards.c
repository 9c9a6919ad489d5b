// Clears the doorbell after its job.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  start_ring();
  RING_AND_WAIT(1);
  RING_AND_WAIT(0);
  return 0;
}
