// A driver for a CPU with a cache: it polls the record, and uses a descriptor again.

#include "driver.h"

int main(void) {
  prepare();
  cached_copy();
  await(DMA_DONE);
  fence();
  invalidate(dst, 4096);
  desc->bytes = 64;
  clean(desc, 64);
  dma_start(0, desc);
  dma_wait(0);
  fence();
  invalidate(dst, 64);
  ring[0] = model_job(args[0], in, out[0]);
  clean(ring, 64);
  clean(args, 32);
  clean(in, sizeof in);
  flush(out[0], 40);
  flush(done, 64);
  fence();
  wr(VNPU_JOB_DOORBELL, 1);
  do {
    invalidate(done, 64);
  } while (done[0].status == VNPU_JOB_STATUS_PENDING);
  fence();
  invalidate(out[0], 40);
  return verdict(out[0]) || !same(src, dst, 4096);
}
