// Another job runs in the VTCM of a preempted one, which then resumes.
// Finding: lost-vtcm

#include "driver.h"

int main(void) {
  prepare();
  const struct vnpu_job job = preempted();
  run_model(1);
  finish();
  submit(job); /* BUG */
  finish();
  return verdict(out[0]);
}
