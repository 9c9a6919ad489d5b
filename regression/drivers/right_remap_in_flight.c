// Pages are mapped, and a finished job's are unmapped, while another job runs.

#include "driver.h"

int main(void) {
  prepare();
  wr(VNPU_IOMMU_CONTROL, 1);
  submit(mapped_job(args[0], in, out[0]));
  finish();
  struct vnpu_job job = mapped_job(args[1], in, out[0]);
  args[1][3] = 0x600000;
  map(0x600000, out[1], 4096, 6);
  submit(job);
  delay_us(1);
  *pte(VA_OUT) = 0;
  map(0x800000, out[2], 4096, 6);
  fence();
  wr(VNPU_IOMMU_INVALIDATE, 1);
  finish();
  return verdict(out[1]);
}
