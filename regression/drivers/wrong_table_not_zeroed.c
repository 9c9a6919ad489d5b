// A page table is taken from the heap, and only the entry in use is written.
// Finding: uninitialised-read

#include "driver.h"

int main(void) {
  prepare();
  volatile uint64_t* root = (void*)0x81000000;
  root[2] = 0x80000000 | VNPU_PAGE_VALID | VNPU_PAGE_READ | VNPU_PAGE_WRITE;
  wr(VNPU_IOMMU_DIRECT_TABLE_LOW, PA(root));
  wr(VNPU_IOMMU_CONTROL, 1);
  describe(desc, PA(dst), PA(src), 4096, 0);
  dma_start(0, desc); /* BUG */
  dma_wait(0);
  return 0;
}
