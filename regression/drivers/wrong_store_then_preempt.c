// The output is written while the job runs, and a preemption then keeps the job from reaching it.
// Finding: write-while-owned

#include "driver.h"

int main(void) {
  static struct vnpu_context context;
  prepare();
  struct vnpu_job job = model_job(args[0], in, out[0]);
  job.context = PA(&context);
  submit(job);
  out[0][0] = 1; /* BUG */
  wr(VNPU_JOB_PREEMPT, 1);
  return finish() != VNPU_JOB_STATUS_PREEMPTED;
}
