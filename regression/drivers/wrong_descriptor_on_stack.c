// A function returns while the channel still needs the descriptor in its frame.
// Finding: write-while-owned

#include "driver.h"

FN void start_copy(void) {
  _Alignas(16) struct vnpu_descriptor local;
  describe(&local, PA(dst), PA(src), 4096, 0);
  dma_start(0, &local);
} /* BUG */

int main(void) {
  prepare();
  start_copy();
  dma_wait(0);
  return 0;
}
