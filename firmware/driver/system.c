// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Identity, watchdog, power, clocks and reset.

#include "firmware/driver/access.h"

#define ALL_DOMAINS                                                              \
  (VNPU_SYSTEM_POWER_REQUEST_CORE_MASK | VNPU_SYSTEM_POWER_REQUEST_MATRIX_MASK | \
   VNPU_SYSTEM_POWER_REQUEST_VECTOR_MASK)
#define ALL_CLOCKS                                                               \
  (VNPU_SYSTEM_CLOCK_REQUEST_CORE_MASK | VNPU_SYSTEM_CLOCK_REQUEST_MATRIX_MASK | \
   VNPU_SYSTEM_CLOCK_REQUEST_VECTOR_MASK | VNPU_SYSTEM_CLOCK_REQUEST_DMA_MASK)

/// Reads once more after the deadline, so that a CPU which was held up sees no false timeout.
static enum vnpu_status settle(const struct vnpu_device* device, uint32_t offset,
                               uint32_t expected) {
  const uint64_t deadline = vnpu_deadline_us(device, VNPU_SETTLE_TIMEOUT_US);
  for (uint32_t settled = 0;;) {
    const bool expired = vnpu_now_us(device) >= deadline;
    const uint32_t cores = device->features[VNPU_FEATURE_CORES];
    while (settled < cores && vnpu_read(device, VNPU_CORE_WINDOW(settled) + offset) == expected) {
      ++settled;
    }
    if (settled == cores) {
      return VNPU_OK;
    }
    if (expired) {
      return VNPU_TIMEOUT;
    }
    device->platform.delay_us(device->platform.context, 1);
  }
}

static enum vnpu_status set_power(const struct vnpu_device* device, uint32_t domains) {
  vnpu_write_each_core(device, VNPU_SYSTEM_POWER_REQUEST, domains);
  return settle(device, VNPU_SYSTEM_POWER_STATUS, domains);
}

static enum vnpu_status set_clocks(const struct vnpu_device* device, uint32_t clocks) {
  vnpu_write_each_core(device, VNPU_SYSTEM_CLOCK_REQUEST, clocks);
  return settle(device, VNPU_SYSTEM_CLOCK_STATUS, clocks);
}

static bool scratch_holds(const struct vnpu_device* device, uint32_t pattern) {
  vnpu_write(device, VNPU_ID_SCRATCH, pattern);
  return vnpu_read(device, VNPU_ID_SCRATCH) == pattern;
}

enum vnpu_status vnpu_probe(struct vnpu_device* device, const struct vnpu_platform* platform) {
  *device = (struct vnpu_device){.platform = *platform};
  if (vnpu_read(device, VNPU_ID_MAGIC) != VNPU_ID_MAGIC_RESET) {
    return VNPU_NO_DEVICE;
  }
  if (vnpu_read(device, VNPU_ID_VERSION) != VNPU_ID_VERSION_RESET) {
    return VNPU_UNKNOWN_DEVICE;
  }
  const uint32_t pattern = 0x5aa5c33c;
  if (!scratch_holds(device, pattern) || !scratch_holds(device, ~pattern)) {
    return VNPU_NO_DEVICE;
  }
  device->features[VNPU_FEATURE_COMMAND_SET] = vnpu_read(device, VNPU_ID_COMMAND_SET);
  device->features[VNPU_FEATURE_VTCM_BYTES] = vnpu_read(device, VNPU_ID_VTCM_BYTES);
  device->features[VNPU_FEATURE_VECTOR_UNITS] = vnpu_read(device, VNPU_ID_VECTOR_UNITS);
  device->features[VNPU_FEATURE_DMA_CHANNELS] = vnpu_read(device, VNPU_ID_DMA_CHANNELS);
  device->features[VNPU_FEATURE_ACCUMULATORS] = vnpu_read(device, VNPU_ID_ACCUMULATORS);
  device->features[VNPU_FEATURE_SPARSITY] = vnpu_read(device, VNPU_ID_SPARSITY);
  device->features[VNPU_FEATURE_CORES] = vnpu_read(device, VNPU_ID_CORES);
  device->newest_command_set = vnpu_read(device, VNPU_ID_NEWEST_COMMAND_SET);
  device->clock_khz = vnpu_read(device, VNPU_ID_CLOCK_KHZ);
  return VNPU_OK;
}

struct vnpu_device vnpu_cores_of(const struct vnpu_device* device, uint32_t first, uint32_t count) {
  struct vnpu_device part = *device;
  part.first_core += first;
  part.features[VNPU_FEATURE_CORES] = count;
  return part;
}

void vnpu_set_watchdog(const struct vnpu_device* device, uint32_t timeout_us) {
  if (timeout_us != 0) {
    vnpu_write(device, VNPU_WATCHDOG_TIMEOUT_US, timeout_us);
  }
  vnpu_write(device, VNPU_WATCHDOG_CONTROL,
             timeout_us != 0 ? VNPU_WATCHDOG_CONTROL_ENABLED_MASK : 0);
  for (uint32_t core = 1; core < device->features[VNPU_FEATURE_CORES]; ++core) {
    vnpu_write(device, VNPU_CORE_WINDOW(core) + VNPU_WATCHDOG_CONTROL, 0);
  }
}

void vnpu_kick_watchdog(const struct vnpu_device* device) {
  vnpu_write(device, VNPU_WATCHDOG_KICK, VNPU_WATCHDOG_KICK_RESTART_MASK);
}

enum vnpu_status vnpu_power_up(const struct vnpu_device* device) {
  const enum vnpu_status status = set_power(device, ALL_DOMAINS);
  return status != VNPU_OK ? status : set_clocks(device, ALL_CLOCKS);
}

enum vnpu_status vnpu_power_down(const struct vnpu_device* device) {
  const enum vnpu_status status = set_clocks(device, 0);
  return status != VNPU_OK ? status : set_power(device, 0);
}

enum vnpu_status vnpu_reset(const struct vnpu_device* device) {
  vnpu_write_each_core(device, VNPU_SYSTEM_RESET_REQUEST, VNPU_SYSTEM_RESET_REQUEST_CORE_MASK);
  const enum vnpu_status status = settle(device, VNPU_SYSTEM_RESET_STATUS, 0);
  vnpu_barrier(device);  // before anything that the abandoned work wrote is invalidated
  return status;
}

uint32_t vnpu_take_reset_cause(const struct vnpu_device* device) {
  const uint32_t cause = vnpu_read(device, VNPU_SYSTEM_RESET_CAUSE);
  if (cause != 0) {
    vnpu_write(device, VNPU_SYSTEM_RESET_CAUSE, cause);
  }
  return cause;
}
