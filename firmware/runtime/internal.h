#pragma once

// What the files of the runtime share.

#include "firmware/driver/access.h"
#include "firmware/runtime/runtime.h"

/// One job is on the device at a time, so that the choice of the next can wait until the last
/// moment.
#define VNPU_RUNTIME_RING_ENTRIES 1u

#define VNPU_RUNTIME_INTERRUPTS                                           \
  (VNPU_INTERRUPT_STATE_JOB_DONE_MASK | VNPU_INTERRUPT_STATE_ERROR_MASK | \
   VNPU_INTERRUPT_STATE_DMA_DONE_MASK | VNPU_INTERRUPT_STATE_IOMMU_FAULT_MASK)

/// The layout of vnpu_runtime.control.
struct vnpu_control {
  uint8_t ring[VNPU_RING_BYTES(VNPU_RUNTIME_RING_ENTRIES)];
  struct vnpu_context contexts[VNPU_PRIORITY_COUNT];
  _Alignas(VNPU_RING_ALIGNMENT) uint64_t arguments[VNPU_MAX_ARGUMENTS];
};

static inline uint32_t vnpu_level_cores(const struct vnpu_level* level) {
  return (uint32_t)level->first->model->header.fingerprint[VNPU_FEATURE_CORES];
}

// requests.c

/// Takes a request out of its queue, and releases all that it holds.
void vnpu_finish(struct vnpu_runtime* runtime, struct vnpu_request* request,
                 enum vnpu_status status);
void vnpu_finish_all(struct vnpu_runtime* runtime, enum vnpu_status status);

// lifecycle.c

/// Resets the device, ends the running request, if any, with `status`, and brings the device up
/// again. If that fails, every request ends.
void vnpu_recover(struct vnpu_runtime* runtime, enum vnpu_status status);

/// Kicks the watchdog, if it is on, and recovers if it has bitten.
void vnpu_tend_watchdog(struct vnpu_runtime* runtime);

// vtcm.c

/// Makes sure that the level's VTCM could be saved. False if there is no memory for that.
bool vnpu_vtcm_reserve_save(struct vnpu_runtime* runtime, struct vnpu_level* level);

/// Gives the first request of the highest level its VTCM, with any live data in place. False if a
/// transfer failed, which has then ended the request that it was for.
bool vnpu_vtcm_prepare(struct vnpu_runtime* runtime, struct vnpu_level* level);

// scheduler.c

/// `wanted_us`, or less if the watchdog or the polling interval needs it.
uint64_t vnpu_longest_sleep_us(const struct vnpu_runtime* runtime, uint64_t wanted_us);
