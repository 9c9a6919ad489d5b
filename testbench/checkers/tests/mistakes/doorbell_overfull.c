// Counts bytes in the doorbell.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  start_ring();
  RING_AND_WAIT(sizeof(struct vnpu_job));
  return 0;
}
