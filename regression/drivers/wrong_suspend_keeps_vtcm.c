// A preempted job resumes after a power cycle, although its live VTCM was not saved.
// Finding: lost-vtcm

#include "driver.h"

int main(void) {
  prepare();
  const struct vnpu_job job = preempted();
  request(VNPU_SYSTEM_CLOCK_REQUEST, 0);
  request(VNPU_SYSTEM_POWER_REQUEST, 0); /* BUG */
  up();
  ring_up();
  submitted = 0;
  submit(job);
  finish();
  return verdict(out[0]);
}
