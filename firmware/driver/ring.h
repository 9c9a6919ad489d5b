/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */
#pragma once

// Submits jobs through the job ring, and collects their records from the completion ring.

#include "firmware/driver/device.h"

VNPU_BEGIN_C

#define VNPU_RING_BYTES(entries) \
  ((entries) * (sizeof(struct vnpu_job) + sizeof(struct vnpu_completion)))

struct vnpu_ring {
  const struct vnpu_device* device;
  struct vnpu_job* jobs;
  struct vnpu_completion* completions;
  uint32_t entries;
  uint32_t submitted;  // modulo 2^32, as the device counts
  uint32_t collected;
};

/// Sets up both rings. The device must have run no job since its last reset. `entries` must be a
/// power of two. `memory` must hold VNPU_RING_BYTES(entries) and be aligned to VNPU_RING_ALIGNMENT.
enum vnpu_status vnpu_ring_start(struct vnpu_ring* ring, const struct vnpu_device* device,
                                 struct vnpu_region memory, uint32_t entries);

/// Adds a job and rings the doorbell. Everything that the job reads must have been cleaned from the
/// cache. Returns VNPU_BUSY if the ring is full.
enum vnpu_status vnpu_ring_submit(struct vnpu_ring* ring, const struct vnpu_job* job);

/// Takes the oldest completion, if there is one. Its status is VNPU_JOB_STATUS_PENDING if the
/// device failed to write it.
bool vnpu_ring_collect(struct vnpu_ring* ring, struct vnpu_completion* completion);

/// The core cycles of the most recently completed job, up to its interrupt. The count in the
/// completion record is lower, because it stops before the record is written.
uint64_t vnpu_ring_last_cycles(const struct vnpu_ring* ring);

/// Asks the running job to complete at its next preemption point.
void vnpu_ring_preempt(const struct vnpu_ring* ring);

VNPU_END_C
