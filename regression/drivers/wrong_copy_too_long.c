// A length counts words as if they were bytes, four times over.
// Finding: buffer-overrun

#include "driver.h"

int main(void) {
  prepare();
  static uint32_t words[64];
  describe(desc, PA(words), PA(src), 4 * sizeof words, 0); /* BUG */
  dma_start(0, desc);
  dma_wait(0);
  return 0;
}
