// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What the device reports: interrupts, errors and performance counters.

#include "firmware/driver/access.h"

void vnpu_enable_interrupts(const struct vnpu_device* device, uint32_t sources) {
  vnpu_write(device, VNPU_INTERRUPT_ENABLE, sources);
}

uint32_t vnpu_take_interrupts(const struct vnpu_device* device, uint32_t sources) {
  const uint32_t fired = vnpu_read(device, VNPU_INTERRUPT_STATE) & sources;
  if (fired != 0) {
    vnpu_write(device, VNPU_INTERRUPT_STATE, fired);
  }
  return fired;
}

struct vnpu_error vnpu_take_error(const struct vnpu_device* device) {
  struct vnpu_error error = {.fault = VNPU_FAULT_NONE};
  if (VNPU_FIELD(vnpu_read(device, VNPU_ERROR_STATUS), VNPU_ERROR_STATUS_VALID)) {
    const uint32_t cause = vnpu_read(device, VNPU_ERROR_CAUSE);
    error.fault = VNPU_FIELD(cause, VNPU_ERROR_CAUSE_CODE);
    error.queue = VNPU_FIELD(cause, VNPU_ERROR_CAUSE_QUEUE);
    error.core = VNPU_FIELD(cause, VNPU_ERROR_CAUSE_CORE);
    error.address = vnpu_read_pair(device, VNPU_ERROR_ADDRESS_LOW, VNPU_ERROR_ADDRESS_HIGH);
    error.position = vnpu_read(device, VNPU_ERROR_POSITION);
    vnpu_write(device, VNPU_IOMMU_FAULT_STATUS, VNPU_IOMMU_FAULT_STATUS_VALID_MASK);
    vnpu_write(device, VNPU_ERROR_STATUS, VNPU_ERROR_STATUS_VALID_MASK);
  }
  return error;
}

struct vnpu_counters vnpu_take_counters(const struct vnpu_device* device) {
  vnpu_write(device, VNPU_PERF_CONTROL,
             VNPU_PERF_CONTROL_SNAPSHOT_MASK | VNPU_PERF_CONTROL_CLEAR_MASK);
  struct vnpu_counters counters;
  counters.cycles = vnpu_read_pair(device, VNPU_PERF_CYCLES_LOW, VNPU_PERF_CYCLES_HIGH);
  counters.commands = vnpu_read_pair(device, VNPU_PERF_COMMANDS_LOW, VNPU_PERF_COMMANDS_HIGH);
  counters.read_bytes = vnpu_read_pair(device, VNPU_PERF_READ_BYTES_LOW, VNPU_PERF_READ_BYTES_HIGH);
  counters.write_bytes =
      vnpu_read_pair(device, VNPU_PERF_WRITE_BYTES_LOW, VNPU_PERF_WRITE_BYTES_HIGH);
  counters.sent_bytes = vnpu_read_pair(device, VNPU_PERF_SENT_BYTES_LOW, VNPU_PERF_SENT_BYTES_HIGH);
  counters.received_bytes =
      vnpu_read_pair(device, VNPU_PERF_RECEIVED_BYTES_LOW, VNPU_PERF_RECEIVED_BYTES_HIGH);
  return counters;
}

uint64_t vnpu_activity_cycles(const struct vnpu_device* device, uint32_t queue, uint32_t activity) {
  return vnpu_read_pair(device, VNPU_ENGINE_CYCLES_LOW(queue, activity),
                        VNPU_ENGINE_CYCLES_HIGH(queue, activity));
}
