// The IOMMU is invalidated before the mapping changes, not after.
// Finding: stale-translation

#include "driver.h"

int main(void) {
  prepare();
  wr(VNPU_IOMMU_CONTROL, 1);
  const struct vnpu_job job = mapped_job(args[0], in, out[0]);
  submit(job);
  finish();
  wr(VNPU_IOMMU_INVALIDATE, 1);
  map(VA_OUT, out[1], 4096, 6); /* BUG */
  submit(job);
  finish();
  return verdict(out[1]);
}
