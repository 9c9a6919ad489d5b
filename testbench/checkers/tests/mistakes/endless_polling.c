// Waits for a clock whose domain has no power.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  stop_watchdog();
  NPU(VNPU_SYSTEM_CLOCK_REQUEST) = VNPU_SYSTEM_CLOCK_REQUEST_CORE_MASK;
  while (NPU(VNPU_SYSTEM_CLOCK_STATUS) == 0) {
  }
  return 0;
}
