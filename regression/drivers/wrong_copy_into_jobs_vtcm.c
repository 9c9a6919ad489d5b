// A chain uses the VTCM of a running job as a bounce buffer.
// Finding: vtcm-conflict

#include "driver.h"

int main(void) {
  prepare();
  describe(desc, 0, PA(src), 4096, VNPU_DESCRIPTOR_DESTINATION_VTCM);
  run_model(0);
  dma_start(3, desc); /* BUG */
  finish();
  dma_wait(3);
  return 0;
}
