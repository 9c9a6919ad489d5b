// Sets an interrupt enable with a byte store.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  *(volatile uint8_t*)&NPU(VNPU_INTERRUPT_ENABLE) = VNPU_INTERRUPT_ENABLE_JOB_DONE_MASK;
  return 0;
}
