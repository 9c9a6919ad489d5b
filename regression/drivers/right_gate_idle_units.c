// The matrix and vector units are switched off during a chain, which needs neither.

#include "driver.h"

int main(void) {
  prepare();
  describe(desc, PA(dst), PA(src), 4096, 0);
  dma_start(0, desc);
  request(VNPU_SYSTEM_CLOCK_REQUEST, 9);
  request(VNPU_SYSTEM_POWER_REQUEST, 1);
  dma_wait(0);
  return !same(src, dst, 4096);
}
