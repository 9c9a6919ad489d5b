// Each turn of the polling loop reads the done bit twice, after one invalidation.

#include "driver.h"

int main(void) {
  prepare();
  volatile uint32_t* flags = &desc->flags;
  irq_off();
  for (int turn = 0; turn < 32; ++turn) {
    cached_copy();
    do {
      invalidate(desc, 64);
    } while (*flags >> 31 == 0 && *flags >> 31 == 0);
    dma_wait(0);
    fence();
    invalidate(dst, 4096);
  }
  return !same(src, dst, 4096);
}
