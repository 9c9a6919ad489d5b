// The count of jobs is not restarted after a reset.
// Finding: stale-count

#include "driver.h"

int main(void) {
  prepare();
  run_model(0);
  finish();
  reset();
  const struct vnpu_job job = model_job(args[1], in, out[1]);
  submit(job); /* BUG */
  finish();
  return verdict(out[1]);
}
