// The ring is kept full, while the CPU checks earlier results.

#include "driver.h"

int main(void) {
  prepare();
  int bad = 0;
  for (uint32_t n = 0; n < 12 + N; ++n) {
    if (n >= N) {
      while (rd(VNPU_JOB_COMPLETED) <= n - N) {
        await(JOB_DONE);
      }
      bad |= verdict(out[n % N]);
    }
    if (n < 12) {
      run_model(n % N);
    }
  }
  return bad;
}
