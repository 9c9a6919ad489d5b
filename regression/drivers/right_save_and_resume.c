// A preempted job's VTCM is saved, and restored elsewhere after a power cycle.

#include "driver.h"

int main(void) {
  prepare();
  struct vnpu_job job = preempted();
  const uint32_t live = done[0].live_bytes;
  describe(desc, 0x81000000, 0, live, VNPU_DESCRIPTOR_SOURCE_VTCM);
  dma_start(0, desc);
  dma_wait(0);
  request(VNPU_SYSTEM_POWER_REQUEST, 0);
  up();
  ring_up();
  submitted = 0;
  job.vtcm_base = 1 << 20;
  describe(desc, job.vtcm_base, 0x81000000, live, VNPU_DESCRIPTOR_DESTINATION_VTCM);
  dma_start(0, desc);
  dma_wait(0);
  submit(job);
  finish();
  return verdict(out[0]);
}
