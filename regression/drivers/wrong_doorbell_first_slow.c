// The doorbell is rung before the ring entry is stored, on the second lap: a stale entry runs.
// Finding: write-while-owned

#include "driver.h"

int main(void) {
  up();
  ring_up();
  memcpy(in, model_input, sizeof in);
  for (int i = 0; i < N; ++i) {
    submit(model_job(args[i], in, out[i]));
    finish();
  }
  const struct vnpu_job j = model_job(args[4], in, out[4]);
  fence();
  wr(VNPU_JOB_DOORBELL, ++submitted); /* BUG */
  delay_us(1);
  ring[0] = j;
  fence();
  hex("status", finish());
  hex("tag", done[0].tag);
  return verdict(out[4]);
}
