#include "firmware/runtime/page_pool.h"

#define PAGES_PER_WORD 32u
#define MAX_POOL_PAGES (1u << 30)  // so that the sum of two page numbers cannot wrap

static uint32_t* bitmap_of(const struct vnpu_page_pool* pool) {
  return (uint32_t*)pool->memory.cpu;
}

static void mark_pages(struct vnpu_page_pool* pool, uint32_t first, uint32_t count, bool taken) {
  uint32_t* bitmap = bitmap_of(pool);
  for (uint32_t page = first; page < first + count; ++page) {
    const uint32_t bit = 1U << (page % PAGES_PER_WORD);
    uint32_t* word = &bitmap[page / PAGES_PER_WORD];
    *word = taken ? *word | bit : *word & ~bit;
  }
  pool->free_count = taken ? pool->free_count - count : pool->free_count + count;
}

/// The first page in [page, end) that is taken, or that is not; `end` if there is none.
static uint32_t find_page(const struct vnpu_page_pool* pool, uint32_t page, uint32_t end,
                          bool taken) {
  while (page < end) {
    const uint32_t word = bitmap_of(pool)[page / PAGES_PER_WORD];
    const uint32_t matches = (taken ? word : ~word) >> (page % PAGES_PER_WORD);
    if (matches != 0) {
      page += (uint32_t)__builtin_ctz(matches);
      break;
    }
    page += PAGES_PER_WORD - (page % PAGES_PER_WORD);
  }
  return page < end ? page : end;
}

static struct vnpu_page_run take_run(struct vnpu_page_pool* pool, uint32_t first, uint32_t count) {
  mark_pages(pool, first, count, true);
  return (struct vnpu_page_run){pool->memory.physical + ((uint64_t)first * VNPU_PAGE_BYTES), count};
}

static struct vnpu_page_run take_aligned(struct vnpu_page_pool* pool, uint32_t count,
                                         uint32_t alignment_pages) {
  const uint64_t base = pool->memory.physical / VNPU_PAGE_BYTES;
  for (uint32_t first = 0;;) {
    first = find_page(pool, first, pool->page_count, false);
    first = (uint32_t)(vnpu_align_up(base + first, alignment_pages) - base);
    if (first + count > pool->page_count) {
      return (struct vnpu_page_run){0};
    }
    const uint32_t obstacle = find_page(pool, first, first + count, true);
    if (obstacle == first + count) {
      return take_run(pool, first, count);
    }
    first = obstacle;
  }
}

bool vnpu_pool_start(struct vnpu_page_pool* pool, struct vnpu_region memory) {
  const size_t pages = memory.bytes / VNPU_PAGE_BYTES;
  if (pages == 0 || memory.physical % VNPU_PAGE_BYTES != 0) {
    return false;
  }
  const uint32_t count = pages < MAX_POOL_PAGES ? (uint32_t)pages : MAX_POOL_PAGES;
  *pool = (struct vnpu_page_pool){.memory = memory, .page_count = count, .free_count = count};
  const uint32_t bitmap_bytes = (uint32_t)vnpu_align_up(count, PAGES_PER_WORD) / 8;
  __builtin_memset(memory.cpu, 0, bitmap_bytes);
  mark_pages(pool, 0, (bitmap_bytes + VNPU_PAGE_BYTES - 1) / VNPU_PAGE_BYTES, true);
  return true;
}

struct vnpu_page_run vnpu_pool_take(struct vnpu_page_pool* pool, uint32_t count) {
  struct vnpu_page_run run = {0};
  if (count == 0 || count > pool->free_count) {
    return run;
  }
  if (count >= VNPU_PAGE_ENTRIES) {
    run = take_aligned(pool, count, VNPU_PAGE_ENTRIES);
  }
  return run.count != 0 ? run : take_aligned(pool, count, 1);
}

struct vnpu_page_run vnpu_pool_take_some(struct vnpu_page_pool* pool, uint32_t limit) {
  const uint32_t first = find_page(pool, 0, pool->page_count, false);
  const uint32_t end = limit < pool->page_count - first ? first + limit : pool->page_count;
  return take_run(pool, first, find_page(pool, first, end, true) - first);
}

void vnpu_pool_give(struct vnpu_page_pool* pool, struct vnpu_page_run run) {
  const uint64_t first = (run.physical - pool->memory.physical) / VNPU_PAGE_BYTES;
  mark_pages(pool, (uint32_t)first, run.count, false);
}
