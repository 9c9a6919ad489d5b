// A running job's input is unmapped.
// Finding: write-while-owned

#include "driver.h"

int main(void) {
  prepare();
  wr(VNPU_IOMMU_CONTROL, 1);
  submit(mapped_job(args[0], in, out[0]));
  delay_us(5);
  *pte(VA_IN) = 0; /* BUG */
  finish();
  return 0;
}
