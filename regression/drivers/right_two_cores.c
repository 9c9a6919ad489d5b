// Two cores run separate jobs on one input.
// Options: --set cores=2

#include "driver.h"

int main(void) {
  prepare();
  const uint32_t other = VNPU_CORE_WINDOW(1);
  static _Alignas(64) struct vnpu_job entry;
  static _Alignas(64) struct vnpu_completion record;
  request(other + VNPU_SYSTEM_POWER_REQUEST, 7);
  request(other + VNPU_SYSTEM_CLOCK_REQUEST, 15);
  wr(other + VNPU_JOB_RING_LOW, PA(&entry));
  wr(other + VNPU_JOB_COMPLETION_LOW, PA(&record));
  wr(other + VNPU_JOB_RING_ENTRIES, 1);
  entry = model_job(args[1], in, out[1]);
  run_model(0);
  wr(other + VNPU_JOB_DOORBELL, 1);
  finish();
  while (rd(other + VNPU_JOB_COMPLETED) == 0) {
  }
  return verdict(out[0]) | verdict(out[1]);
}
