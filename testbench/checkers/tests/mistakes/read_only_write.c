// Asks for power in the status register.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  NPU(VNPU_SYSTEM_POWER_STATUS) = VNPU_SYSTEM_POWER_STATUS_CORE_MASK;
  return 0;
}
