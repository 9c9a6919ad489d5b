// Rings the doorbell with no address in job.ring_low.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  start_ring();
  NPU(VNPU_JOB_RING_LOW) = 0;
  RING_AND_WAIT(1);
  return 0;
}
