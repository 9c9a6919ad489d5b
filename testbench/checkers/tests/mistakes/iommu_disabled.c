// Gives its job a page table, but never enables the IOMMU.

#include "testbench/checkers/tests/mistakes/rig.h"

int main(void) {
  bring_up();
  start_ring()->page_table = 0x80100000;
  RING_AND_WAIT(1);
  return 0;
}
