// The input of a mapped job that never left the ring is reused before the reset.
// Finding: write-while-owned

#include "driver.h"

static _Alignas(4096) volatile uint8_t second[12288];

int main(void) {
  prepare();
  wr(VNPU_IOMMU_CONTROL, 1);
  const struct vnpu_job queued = mapped_job(args[1], (const void*)second, out[1]);
  run_model(0);
  submit(queued);
  second[5000] = 1; /* BUG */
  reset();
  return 0;
}
