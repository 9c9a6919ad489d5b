// A chain uses the VTCM of a preempted job, which then resumes.
// Finding: lost-vtcm

#include "driver.h"

int main(void) {
  prepare();
  const struct vnpu_job job = preempted();
  describe(desc, 0, PA(src), 4096, VNPU_DESCRIPTOR_DESTINATION_VTCM);
  dma_start(0, desc);
  dma_wait(0);
  submit(job); /* BUG */
  finish();
  return verdict(out[0]);
}
