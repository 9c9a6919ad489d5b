#pragma once

// Physical device memory, by pages.

#include <stdbool.h>

#include "firmware/driver/platform.h"
#include "spec/registers/structures.h"

VNPU_BEGIN_C

#define VNPU_LARGE_PAGE_BYTES (UINT64_C(1) << VNPU_PAGE_SHIFT(1))

/// A bitmap in the pool's first pages says which are taken.
struct vnpu_page_pool {
  struct vnpu_region memory;
  uint32_t page_count;
  uint32_t free_count;
};

struct vnpu_page_run {
  uint64_t physical;
  uint32_t count;  // 0: none
};

static inline uint64_t vnpu_align_up(uint64_t value, uint64_t power_of_two) {
  return (value + power_of_two - 1) & ~(power_of_two - 1);
}

/// False unless `memory` is aligned to a page and has room for the bitmap.
bool vnpu_pool_start(struct vnpu_page_pool* pool, struct vnpu_region memory);

/// The lowest run of `count` pages. One of a large page or more is aligned to that, if possible.
struct vnpu_page_run vnpu_pool_take(struct vnpu_page_pool* pool, uint32_t count);

/// The lowest free pages, up to `limit` of them. It fails only if no page is free.
struct vnpu_page_run vnpu_pool_take_some(struct vnpu_page_pool* pool, uint32_t limit);

void vnpu_pool_give(struct vnpu_page_pool* pool, struct vnpu_page_run run);

static inline uint8_t* vnpu_pool_pointer(const struct vnpu_page_pool* pool, uint64_t physical) {
  return pool->memory.cpu + (size_t)(physical - pool->memory.physical);
}

VNPU_END_C
