// What a chain's last descriptor would have written is reused before the reset has ended.
// Finding: write-while-owned

#include "driver.h"

int main(void) {
  prepare();
  describe(&desc[0], PA(dst), PA(src), sizeof dst, 0);
  describe(&desc[1], PA(out[0]), PA(in), 64, VNPU_DESCRIPTOR_ORDERED);
  desc[0].next = PA(&desc[1]);
  dma_start(0, desc);
  wr(VNPU_SYSTEM_RESET_REQUEST, 1);
  out[0][0] = 1; /* BUG */
  while (rd(VNPU_SYSTEM_RESET_STATUS)) {
  }
  return 0;
}
