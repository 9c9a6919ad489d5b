/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */
#pragma once

// Short wrappers around the platform hooks, for use inside the driver and the runtime.

#include "firmware/driver/device.h"

/// Extracts a register's field. `field` is its macro's name without _MASK or _SHIFT.
#define VNPU_FIELD(value, field) (((value)&field##_MASK) >> field##_SHIFT)

static inline uint32_t vnpu_read(const struct vnpu_device* device, uint32_t offset) {
  return device->platform.read_register(device->platform.context,
                                        VNPU_CORE_WINDOW(device->first_core) + offset);
}

static inline void vnpu_write(const struct vnpu_device* device, uint32_t offset, uint32_t value) {
  device->platform.write_register(device->platform.context,
                                  VNPU_CORE_WINDOW(device->first_core) + offset, value);
}

static inline void vnpu_write_each_core(const struct vnpu_device* device, uint32_t offset,
                                        uint32_t value) {
  for (uint32_t core = 0; core < device->features[VNPU_FEATURE_CORES]; ++core) {
    vnpu_write(device, VNPU_CORE_WINDOW(core) + offset, value);
  }
}

static inline uint64_t vnpu_read_pair(const struct vnpu_device* device, uint32_t low,
                                      uint32_t high) {
  const uint32_t low_half = vnpu_read(device, low);
  return ((uint64_t)vnpu_read(device, high) << 32) | low_half;
}

static inline void vnpu_write_pair(const struct vnpu_device* device, uint32_t low, uint32_t high,
                                   uint64_t value) {
  vnpu_write(device, low, (uint32_t)value);
  vnpu_write(device, high, (uint32_t)(value >> 32));
}

static inline uint64_t vnpu_now_us(const struct vnpu_device* device) {
  return device->platform.now_us(device->platform.context);
}

/// The time `timeout_us` from now. It saturates, so that a huge timeout does not wrap into the
/// past.
static inline uint64_t vnpu_deadline_us(const struct vnpu_device* device, uint64_t timeout_us) {
  const uint64_t now = vnpu_now_us(device);
  return timeout_us > UINT64_MAX - now ? UINT64_MAX : now + timeout_us;
}

static inline void vnpu_wait_for_interrupt(const struct vnpu_device* device, uint64_t deadline_us) {
  device->platform.wait_for_interrupt(device->platform.context, deadline_us);
}

static inline void vnpu_clean(const struct vnpu_device* device, const void* start, size_t bytes) {
  device->platform.clean_cache(device->platform.context, start, bytes);
}

static inline void vnpu_invalidate(const struct vnpu_device* device, const void* start,
                                   size_t bytes) {
  device->platform.invalidate_cache(device->platform.context, start, bytes);
}

static inline void vnpu_barrier(const struct vnpu_device* device) {
  // The parentheses keep the Linux kernel's macro of that name from expanding.
  (device->platform.barrier)(device->platform.context);
}
