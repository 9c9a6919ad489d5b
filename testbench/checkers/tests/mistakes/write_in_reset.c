// Does not wait for a reset to end.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  NPU(VNPU_SYSTEM_RESET_REQUEST) = VNPU_SYSTEM_RESET_REQUEST_CORE_MASK;
  NPU(VNPU_INTERRUPT_ENABLE) = VNPU_INTERRUPT_ENABLE_JOB_DONE_MASK;
  return 0;
}
