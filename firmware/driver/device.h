#pragma once

// The thin driver: one function for each thing that the registers can do, and no policy. It keeps
// all its state in the caller's structures, and calls on one device must not overlap.

#include <stdbool.h>

#include "firmware/driver/status.h"
#include "spec/program/program_format.h"
#include "spec/registers/structures.h"

VNPU_BEGIN_C

/// The longest wait for a change of power or clock, or for a reset.
#define VNPU_SETTLE_TIMEOUT_US 1000u

/// Some consecutive cores of an NPU. Power, reset and the IOMMU's functions act on each of them,
/// and the rest on the first.
struct vnpu_device {
  struct vnpu_platform platform;
  uint32_t features[VNPU_FEATURE_COUNT];  // to hold against a program's fingerprint
  uint32_t clock_khz;
  uint32_t first_core;
};

/// Checks the identity and the bus, and reads the capabilities. Needs no power. The device then has
/// all of the NPU's cores.
enum vnpu_status vnpu_probe(struct vnpu_device* device, const struct vnpu_platform* platform);

/// `count` of the device's cores, from its core `first` on. It must have them.
struct vnpu_device vnpu_cores_of(const struct vnpu_device* device, uint32_t first, uint32_t count);

/// Starts the first core's watchdog, or with a timeout of 0 stops it, and stops the others'. All
/// are running at boot.
void vnpu_set_watchdog(const struct vnpu_device* device, uint32_t timeout_us);
void vnpu_kick_watchdog(const struct vnpu_device* device);

/// Every domain, then every clock.
enum vnpu_status vnpu_power_up(const struct vnpu_device* device);
enum vnpu_status vnpu_power_down(const struct vnpu_device* device);

/// Abandons all work. The ring, the interrupts and the IOMMU must then be set up again.
enum vnpu_status vnpu_reset(const struct vnpu_device* device);

/// Reads and clears system.reset_cause.
uint32_t vnpu_take_reset_cause(const struct vnpu_device* device);

/// `sources` has the bits of interrupt.state.
void vnpu_enable_interrupts(const struct vnpu_device* device, uint32_t sources);

/// Clears and returns those of `sources` that have fired. Call it before looking for finished work,
/// so that work which finishes in between interrupts again.
uint32_t vnpu_take_interrupts(const struct vnpu_device* device, uint32_t sources);

struct vnpu_error {
  uint64_t address;
  uint32_t fault;     // VNPU_FAULT_*
  uint32_t queue;     // VNPU_QUEUE_*
  uint32_t position;  // of the command in its stream
  uint32_t core;      // of the NPU
};

/// Reads the latched error, and lets the next one latch. Its fault is VNPU_FAULT_NONE if there is
/// none.
struct vnpu_error vnpu_take_error(const struct vnpu_device* device);

/// `direct_table` translates the chains of vnpu_dma_start; 0 leaves them physical.
void vnpu_enable_iommu(const struct vnpu_device* device, uint64_t direct_table);
void vnpu_invalidate_iommu(const struct vnpu_device* device);

/// Starts a chain of descriptors, which must have been cleaned from the cache.
enum vnpu_status vnpu_dma_start(const struct vnpu_device* device, uint32_t channel,
                                uint64_t first_descriptor);

/// Sleeps until the chain ends, which needs the dma_done interrupt enabled. After VNPU_TIMEOUT it
/// may still be running: reset the device.
enum vnpu_status vnpu_dma_wait(const struct vnpu_device* device, uint32_t channel,
                               uint32_t timeout_us);

struct vnpu_counters {
  uint64_t cycles;
  uint64_t commands;
  uint64_t read_bytes;
  uint64_t write_bytes;
  uint64_t sent_bytes;  // to other cores
  uint64_t received_bytes;
};

/// Takes a snapshot of all performance counters, and restarts them from 0.
struct vnpu_counters vnpu_take_counters(const struct vnpu_device* device);

/// From the last snapshot: the cycles that a VNPU_QUEUE_* spent in a VNPU_ACTIVITY_*.
uint64_t vnpu_activity_cycles(const struct vnpu_device* device, uint32_t queue, uint32_t activity);

VNPU_END_C
