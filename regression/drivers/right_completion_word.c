// An ordered transfer at the end of a chain writes a word, which the CPU polls.

#include "driver.h"

int main(void) {
  prepare();
  static volatile uint32_t word;
  describe(desc, PA(dst), PA(src), 4096, 0);
  describe(&desc[1], PA(&word), 1, 4, VNPU_DESCRIPTOR_FILL | VNPU_DESCRIPTOR_ORDERED);
  desc[0].next = PA(&desc[1]);
  irq_off();
  dma_start(0, desc);
  while (word == 0) {
  }
  return !same(src, dst, 4096);
}
