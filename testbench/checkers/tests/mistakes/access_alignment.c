// Reads a word at the byte where a field starts.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  uint32_t value = 0;
  // In assembly, since the compiler would split the load.
  __asm__ volatile("lw %0, 2(%1)" : "=r"(value) : "r"(&NPU(VNPU_ID_VERSION)));
  return (int)value;
}
