// Recovery does not enable the IOMMU again.
// Finding: iommu-disabled

#include "driver.h"

int main(void) {
  prepare();
  wr(VNPU_IOMMU_CONTROL, 1);
  reset(); /* BUG */
  submit(mapped_job(args[0], in, out[0]));
  finish();
  return 0;
}
