// The counters are sampled while a job runs.

#include "driver.h"

int main(void) {
  prepare();
  uint32_t cycles = 0;
  run_model(0);
  do {
    wr(VNPU_PERF_CONTROL, 1);
    cycles = rd(VNPU_PERF_CYCLES_LOW);
  } while (rd(VNPU_JOB_COMPLETED) == 0);
  return verdict(out[0]) || cycles == 0;
}
