// The source is invalidated instead of cleaned.
// Finding: discarded-store

#include "driver.h"

int main(void) {
  prepare();
  invalidate(src, 4096); /* BUG */
  cached_copy();
  dma_wait(0);
  return 0;
}
