// A channel gets its next chain after a delay, with no look at its status.
// Finding: busy-reconfigure

#include "driver.h"

int main(void) {
  prepare();
  describe(&desc[0], PA(dst), PA(src), 64, 0);
  describe(&desc[1], PA(dst + 64), PA(src), 64, 0);
  dma_start(0, &desc[0]);
  delay_us(50);
  dma_start(0, &desc[1]); /* BUG */
  dma_wait(0);
  return 0;
}
