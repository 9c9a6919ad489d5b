// The output is remapped between two jobs, with no iommu.invalidate.
// Finding: stale-translation

#include "driver.h"

int main(void) {
  up();
  ring_up();
  memcpy(in, model_input, sizeof in);
  wr(VNPU_IOMMU_CONTROL, 1);
  struct vnpu_job j = mapped_job(args[0], in, out[0]);
  submit(j);
  finish();
  memset((void*)out[0], 0, 40);
  map(VA_OUT, out[1], 4096, 6); /* BUG: no invalidate */
  submit(j);
  hex("status", finish());
  if (same(out[0], model_golden, 40)) put("the freed page was written\n");
  return verdict(out[1]);
}
