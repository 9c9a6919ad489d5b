// The handler clears without reading, checks each result and submits the next job.

#include "driver.h"

static volatile int left = 5, bad;

static void next_job(void) {
  wr(VNPU_INTERRUPT_STATE, JOB_DONE);
  bad |= verdict(out[0]);
  if (--left != 0) {
    run_model(0);
  }
}

int main(void) {
  prepare();
  isr = next_job;
  wr(VNPU_INTERRUPT_ENABLE, JOB_DONE);
  run_model(0);
  while (left != 0) {
  }
  return bad | verdict(out[0]);
}
