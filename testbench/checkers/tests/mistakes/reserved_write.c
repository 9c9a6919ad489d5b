// Enables every interrupt by writing all ones.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  NPU(VNPU_INTERRUPT_ENABLE) = UINT32_MAX;
  return 0;
}
