// job.ring_entries is larger than the arrays.
// Finding: buffer-overrun

#include "driver.h"

int main(void) {
  prepare();
  wr(VNPU_JOB_RING_ENTRIES, 2 * N);
  const struct vnpu_job job = model_job(args[0], in, out[0]);
  submit(job); /* BUG */
  finish();
  return verdict(out[0]);
}
