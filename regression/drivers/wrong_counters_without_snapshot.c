// The counters are snapshotted before the job, and read after it.
// Finding: no-snapshot

#include "driver.h"

int main(void) {
  prepare();
  wr(VNPU_PERF_CONTROL, 3);
  run_model(0);
  finish();
  const uint32_t cycles = rd(VNPU_PERF_CYCLES_LOW); /* BUG */
  return cycles == 0;
}
