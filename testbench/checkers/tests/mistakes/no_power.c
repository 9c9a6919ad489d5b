// Sets the job ring up before turning the power on.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  NPU(VNPU_JOB_RING_ENTRIES) = 4;
  return 0;
}
