// A cancelled job's output is unmapped before the reset.
// Finding: write-while-owned

#include "driver.h"

int main(void) {
  prepare();
  wr(VNPU_IOMMU_CONTROL, 1);
  submit(mapped_job(args[0], in, out[0]));
  *(volatile uint64_t*)pte(VA_OUT) = 0; /* BUG */
  reset();
  return 0;
}
