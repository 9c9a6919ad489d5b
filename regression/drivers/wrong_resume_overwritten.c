// Another job runs in the VTCM of a preempted one, which then resumes.
// Finding: lost-vtcm

#include "driver.h"

static struct vnpu_context context;

FN struct vnpu_job preempted(void) {
  struct vnpu_job job = model_job(args[0], in, out[0]);
  job.context = PA(&context);
  submit(job);
  wr(VNPU_JOB_PREEMPT, 1);
  if (finish() != VNPU_JOB_STATUS_PREEMPTED) {
    die("not preempted");
  }
  job.flags = VNPU_JOB_FLAG_RESUME;
  return job;
}

int main(void) {
  prepare();
  const struct vnpu_job job = preempted();
  run_model(1);
  finish();
  submit(job); /* BUG */
  finish();
  return verdict(out[0]);
}
