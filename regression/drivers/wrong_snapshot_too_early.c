// The counters are snapshotted just after the doorbell, and read after the job.
// Finding: no-snapshot

#include "driver.h"

int main(void) {
  prepare();
  run_model(0);
  wr(VNPU_PERF_CONTROL, 1);
  finish();
  const uint32_t cycles = rd(VNPU_PERF_CYCLES_LOW); /* BUG */
  return cycles == 0;
}
