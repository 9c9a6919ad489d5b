/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */
#pragma once

// The thin driver: one function for each operation that the registers offer, and no policy. It
// keeps all its state in the caller's structures. Calls on one device must not overlap.

#include <stdbool.h>

#include "firmware/driver/status.h"
#include "spec/program/program_format.h"
#include "spec/registers/structures.h"

VNPU_BEGIN_C

/// The longest wait for a change of power or clock, or for a reset.
#define VNPU_SETTLE_TIMEOUT_US 1000u

/// A range of consecutive cores of an NPU. The power, reset and IOMMU functions act on all of these
/// cores; the other functions act on the first.
struct vnpu_device {
  struct vnpu_platform platform;
  uint32_t features[VNPU_FEATURE_COUNT];  // to compare with a program's fingerprint
  uint32_t clock_khz;
  uint32_t first_core;
  uint32_t newest_command_set;  // `features` has the oldest
};

/// Checks the device's identity and the bus, and reads its capabilities. This needs no power.
/// Afterwards `device` covers all of the NPU's cores.
enum vnpu_status vnpu_probe(struct vnpu_device* device, const struct vnpu_platform* platform);

/// A device that covers `count` cores of `device`, starting at its core `first`. Those cores must
/// exist.
struct vnpu_device vnpu_cores_of(const struct vnpu_device* device, uint32_t first, uint32_t count);

/// Starts the first core's watchdog, or stops it if the timeout is 0. Always stops the other cores'
/// watchdogs. All watchdogs are running at boot.
void vnpu_set_watchdog(const struct vnpu_device* device, uint32_t timeout_us);
void vnpu_kick_watchdog(const struct vnpu_device* device);

/// Switches on every power domain, then every clock.
enum vnpu_status vnpu_power_up(const struct vnpu_device* device);
enum vnpu_status vnpu_power_down(const struct vnpu_device* device);

/// Abandons all work. The ring, the interrupts and the IOMMU must then be set up again.
enum vnpu_status vnpu_reset(const struct vnpu_device* device);

/// Reads and clears system.reset_cause.
uint32_t vnpu_take_reset_cause(const struct vnpu_device* device);

/// `sources` is a mask with the same bits as interrupt.state.
void vnpu_enable_interrupts(const struct vnpu_device* device, uint32_t sources);

/// Clears and returns those of `sources` that have fired. Call it before looking for finished work,
/// so that work which finishes in between raises a new interrupt.
uint32_t vnpu_take_interrupts(const struct vnpu_device* device, uint32_t sources);

struct vnpu_error {
  uint64_t address;
  uint32_t fault;     // VNPU_FAULT_*
  uint32_t queue;     // VNPU_QUEUE_*
  uint32_t position;  // offset of the command in its stream
  uint32_t core;      // index among all of the NPU's cores
};

/// Reads the latched error, and lets the next one latch. If there is no error, `fault` is
/// VNPU_FAULT_NONE.
struct vnpu_error vnpu_take_error(const struct vnpu_device* device);

/// `direct_table` is the page table for chains that vnpu_dma_start starts. With 0, their addresses
/// are physical.
void vnpu_enable_iommu(const struct vnpu_device* device, uint64_t direct_table);
void vnpu_invalidate_iommu(const struct vnpu_device* device);

/// Starts a chain of descriptors, which must have been cleaned from the cache.
enum vnpu_status vnpu_dma_start(const struct vnpu_device* device, uint32_t channel,
                                uint64_t first_descriptor);

/// Sleeps until the chain ends. The dma_done interrupt must be enabled. After VNPU_TIMEOUT the
/// chain may still be running, so reset the device.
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

/// The cycles that a queue (VNPU_QUEUE_*) spent in an activity (VNPU_ACTIVITY_*), according to the
/// last snapshot.
uint64_t vnpu_activity_cycles(const struct vnpu_device* device, uint32_t queue, uint32_t activity);

VNPU_END_C
