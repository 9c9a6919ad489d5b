// Each part of a chain is used, and its source refilled, as soon as its done bit is set.

#include "driver.h"

int main(void) {
  prepare();
  pattern(src, 4 * 4096, 1);
  for (int i = 0; i < 4; ++i) {
    describe(&desc[i], PA(dst + 4096 * i), PA(src + 4096 * i), 4096, 0);
    desc[i].next = i < 3 ? PA(&desc[i + 1]) : 0;
  }
  irq_off();
  dma_start(0, desc);
  int bad = 0;
  for (int i = 0; i < 4; ++i) {
    while (*(volatile uint32_t*)&desc[i].flags >> 31 == 0) {
    }
    bad |= !same(dst + 4096 * i, src + 4096 * i, 64);
    pattern(src + 4096 * i, 64, 2);
  }
  return bad;
}
