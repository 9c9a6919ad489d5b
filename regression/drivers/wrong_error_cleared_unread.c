// The handler clears every source without a look, so the firmware takes a failed chain for done.
// Finding: discarded-event
// Options: --waive device-error

#include "driver.h"

static void blind_isr(void) {
  wr(VNPU_INTERRUPT_STATE, 15); /* BUG */
  fired = DMA_DONE;
}

int main(void) {
  prepare();
  isr = blind_isr;
  describe(desc, 0x1000, PA(src), 64, 0);
  dma_start(0, desc);
  await(DMA_DONE);
  return !same(src, dst, 64);
}
