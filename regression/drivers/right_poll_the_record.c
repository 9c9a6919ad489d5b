// The driver reads no register to wait: it polls each completion record.

#include "driver.h"

int main(void) {
  prepare();
  wr(VNPU_INTERRUPT_ENABLE, 0);
  int bad = 0;
  for (int i = 0; i < 6; ++i) {
    submit(model_job(args[0], in, out[0]));
    while (done[i % N].status == VNPU_JOB_STATUS_PENDING) {
    }
    bad |= verdict(out[0]);
  }
  return bad;
}
