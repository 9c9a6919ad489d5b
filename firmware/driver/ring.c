// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
#include "firmware/driver/ring.h"

#include "firmware/driver/access.h"

enum vnpu_status vnpu_ring_start(struct vnpu_ring* ring, const struct vnpu_device* device,
                                 struct vnpu_region memory, uint32_t entries) {
  if (entries == 0 || (entries & (entries - 1)) != 0 ||
      entries > memory.bytes / VNPU_RING_BYTES(1) || memory.physical % VNPU_RING_ALIGNMENT != 0) {
    return VNPU_BAD_ARGUMENT;
  }
  const size_t jobs_bytes = entries * sizeof(struct vnpu_job);
  *ring = (struct vnpu_ring){.device = device,
                             .jobs = (struct vnpu_job*)memory.cpu,
                             .completions = (struct vnpu_completion*)(memory.cpu + jobs_bytes),
                             .entries = entries};
  vnpu_write_pair(device, VNPU_JOB_RING_LOW, VNPU_JOB_RING_HIGH, memory.physical);
  vnpu_write_pair(device, VNPU_JOB_COMPLETION_LOW, VNPU_JOB_COMPLETION_HIGH,
                  memory.physical + jobs_bytes);
  vnpu_write(device, VNPU_JOB_RING_ENTRIES, entries);
  return VNPU_OK;
}

enum vnpu_status vnpu_ring_submit(struct vnpu_ring* ring, const struct vnpu_job* job) {
  if (ring->submitted - ring->collected == ring->entries) {
    return VNPU_BUSY;
  }
  const uint32_t slot = ring->submitted % ring->entries;
  ring->jobs[slot] = *job;
  ring->completions[slot] = (struct vnpu_completion){.status = VNPU_JOB_STATUS_PENDING};
  vnpu_clean(ring->device, &ring->jobs[slot], sizeof(struct vnpu_job));
  vnpu_clean(ring->device, &ring->completions[slot], sizeof(struct vnpu_completion));
  vnpu_barrier(ring->device);
  vnpu_write(ring->device, VNPU_JOB_DOORBELL, ++ring->submitted);
  return VNPU_OK;
}

bool vnpu_ring_collect(struct vnpu_ring* ring, struct vnpu_completion* completion) {
  const uint32_t outstanding = ring->submitted - ring->collected;
  if (outstanding == 0) {
    return false;
  }
  // A device that has lost power or been reset gives a count outside the window.
  const uint32_t ready = vnpu_read(ring->device, VNPU_JOB_COMPLETED) - ring->collected;
  if (ready == 0 || ready > outstanding) {
    return false;
  }
  const struct vnpu_completion* record = &ring->completions[ring->collected++ % ring->entries];
  vnpu_barrier(ring->device);
  vnpu_invalidate(ring->device, record, sizeof *record);
  *completion = *record;
  return true;
}

uint64_t vnpu_ring_last_cycles(const struct vnpu_ring* ring) {
  return vnpu_read_pair(ring->device, VNPU_JOB_CYCLES_LOW, VNPU_JOB_CYCLES_HIGH);
}

void vnpu_ring_preempt(const struct vnpu_ring* ring) {
  vnpu_write(ring->device, VNPU_JOB_PREEMPT, VNPU_JOB_PREEMPT_REQUEST_MASK);
}
