// Forgets that the DMA channels have a clock of their own.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  NPU(VNPU_SYSTEM_POWER_REQUEST) = VNPU_SYSTEM_POWER_REQUEST_CORE_MASK;
  NPU(VNPU_SYSTEM_CLOCK_REQUEST) = VNPU_SYSTEM_CLOCK_REQUEST_CORE_MASK;
  while (NPU(VNPU_SYSTEM_CLOCK_STATUS) == 0) {
  }
  NPU(VNPU_DMA_PRIORITY(1)) = 2;
  return 0;
}
