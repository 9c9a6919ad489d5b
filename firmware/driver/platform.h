/* SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only */
#pragma once

// The hooks that a port of the driver and the runtime must provide.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define VNPU_BEGIN_C extern "C" {
#define VNPU_END_C }
#else
#define VNPU_BEGIN_C
#define VNPU_END_C
#endif

/// Every hook is required, and gets `context` as its first argument.
struct vnpu_platform {
  void* context;

  /// Each makes one 32-bit access, in program order, at an offset into the NPU's register map.
  uint32_t (*read_register)(void* context, uint32_t offset);
  void (*write_register)(void* context, uint32_t offset, uint32_t value);

  /// A monotonic clock.
  uint64_t (*now_us)(void* context);
  void (*delay_us)(void* context, uint32_t duration_us);
  /// Sleeps until the NPU's interrupt line is high or the deadline has come. May return early.
  void (*wait_for_interrupt)(void* context, uint64_t deadline_us);

  /// Makes the CPU's writes visible to the NPU.
  void (*clean_cache)(void* context, const void* start, size_t bytes);
  /// Makes the NPU's writes visible to the CPU.
  void (*invalidate_cache)(void* context, const void* start, size_t bytes);
  /// Orders the memory and register accesses before it against those after it.
  void (*barrier)(void* context);
};

/// Contiguous memory that both the CPU and the NPU can access.
struct vnpu_region {
  uint8_t* cpu;
  uint64_t physical;
  size_t bytes;
};

static inline struct vnpu_region vnpu_subregion(struct vnpu_region whole, size_t offset,
                                                size_t bytes) {
  const struct vnpu_region part = {whole.cpu + offset, whole.physical + offset, bytes};
  return part;
}
