#pragma once

// The thick runtime: it brings the device up, and runs the requests of several clients by priority.
// It allocates nothing of the CPU's: every structure is the caller's, and must stay where it is
// while in use. Calls on one runtime must not overlap, so an interrupt handler only wakes the task
// that makes them.

#include "firmware/driver/ring.h"
#include "firmware/runtime/model.h"

VNPU_BEGIN_C

#define VNPU_PRIORITY_COUNT 4u

struct vnpu_runtime_config {
  struct vnpu_region memory;  // for rings, page tables and buffers; it starts on a page
  uint32_t watchdog_us;       // 0 turns the watchdog off. Otherwise poll or wait more often
  uint32_t poll_us;           // the longest sleep, and so the cost of a lost interrupt; 0: none
  bool scrub;                 // no client sees what another left in device memory or in VTCM
  /// The cores that it owns; a count of 0 takes all from the first on. It runs one request at a
  /// time, on as many as the model needs. Runtimes that own different cores run side by side.
  uint32_t first_core;
  uint32_t core_count;
};

/// One run of a model.
struct vnpu_request {
  // The caller's, and fixed while the request is pending. The rest starts as zeros.
  struct vnpu_model* model;
  struct vnpu_buffer* const* tensors;  // inputs, then outputs, in the model's address space
  uint32_t priority;                   // below VNPU_PRIORITY_COUNT; the highest runs first
  uint64_t timeout_us;                 // of running, not of waiting in the queue
  uint32_t length;  // of a model with a cache: the rows that it holds, up to header.most_length

  // Results.
  enum vnpu_status status;  // VNPU_PENDING from its submission to its end
  struct vnpu_error error;  // after VNPU_DEVICE_FAULT
  uint64_t cycles;
  uint32_t preemptions;

  // The runtime's.
  struct vnpu_buffer spill;
  uint64_t used_us;
  struct vnpu_request* next;
};

/// The requests of one priority, in order. Only the first can have started.
struct vnpu_level {
  struct vnpu_request* first;
  struct vnpu_request* last;
  enum vnpu_residence {
    VNPU_NOT_SUSPENDED,
    VNPU_SUSPENDED_IN_VTCM,
    VNPU_SUSPENDED_IN_MEMORY
  } residence;
  uint32_t vtcm_base;
  uint32_t live_bytes;
  struct vnpu_buffer saved_vtcm;
};

struct vnpu_runtime_statistics {
  uint32_t preemptions;
  uint32_t vtcm_saves;
  uint32_t resets;
};

struct vnpu_runtime {
  struct vnpu_device device;
  struct vnpu_heap heap;  // for vnpu_space_open
  struct vnpu_runtime_statistics statistics;

  // The rest is private.
  struct vnpu_runtime_config config;
  struct vnpu_region control;  // the ring, the contexts and the arguments
  struct vnpu_ring ring;
  struct vnpu_space own_space;  // for saved VTCM, which no job can reach
  struct vnpu_buffer descriptor;
  struct vnpu_level levels[VNPU_PRIORITY_COUNT];
  struct vnpu_level* running;
  uint64_t started_us;
  uint64_t deadline_us;
  enum vnpu_status health;  // not VNPU_OK once the device is stopped or beyond recovery
};

/// Probes the device and brings it up, whatever state it was left in.
enum vnpu_status vnpu_runtime_start(struct vnpu_runtime* runtime,
                                    const struct vnpu_platform* platform,
                                    const struct vnpu_runtime_config* config);

/// Cancels every request, and turns the watchdog and the power off. Release buffers first.
enum vnpu_status vnpu_runtime_stop(struct vnpu_runtime* runtime);

/// Takes the interrupt, retires or times out the running request, and starts the next. It waits
/// only while VTCM is moved or the device is reset.
void vnpu_runtime_poll(struct vnpu_runtime* runtime);

/// Sleeps until there is something to do, or at most until the deadline, and then polls.
void vnpu_runtime_sleep(struct vnpu_runtime* runtime, uint64_t deadline_us);

/// The same for `count` runtimes of one NPU, which share its interrupt line.
void vnpu_runtimes_sleep(struct vnpu_runtime* const* runtimes, uint32_t count,
                         uint64_t deadline_us);

/// Queues a request that is not pending. If this succeeds, the request is certain to end.
enum vnpu_status vnpu_submit(struct vnpu_runtime* runtime, struct vnpu_request* request);

/// Serves all requests until this one ends, and returns its status: VNPU_PENDING if `timeout_us`
/// passes first.
enum vnpu_status vnpu_wait(struct vnpu_runtime* runtime, const struct vnpu_request* request,
                           uint64_t timeout_us);

/// Ends a pending request at once. If it is running, that takes a reset.
void vnpu_cancel(struct vnpu_runtime* runtime, struct vnpu_request* request);

VNPU_END_C
