#include "firmware/runtime/page_table.h"

#include "firmware/driver/access.h"

#define ROOT_LEVEL (VNPU_PAGE_LEVELS - 1)

static uint64_t bytes_at_level(uint32_t level) { return UINT64_C(1) << VNPU_PAGE_SHIFT(level); }

static bool is_leaf(uint64_t entry) { return (entry & (VNPU_PAGE_READ | VNPU_PAGE_WRITE)) != 0; }

/// The entries that the root, or an entry that is no leaf, points to.
static uint64_t* entries_at(const struct vnpu_page_table* table, uint64_t pointer) {
  return (uint64_t*)vnpu_pool_pointer(table->pool, pointer & VNPU_PAGE_ADDRESS_MASK);
}

static void set_entry(const struct vnpu_page_table* table, uint64_t* entry, uint64_t value) {
  *entry = value;
  vnpu_clean(table->device, entry, sizeof *entry);
}

static bool take_empty_level(const struct vnpu_page_table* table, uint64_t* physical) {
  const struct vnpu_page_run page = vnpu_pool_take(table->pool, 1);
  if (page.count == 0) {
    return false;
  }
  __builtin_memset(entries_at(table, page.physical), 0, VNPU_PAGE_BYTES);
  vnpu_clean(table->device, entries_at(table, page.physical), VNPU_PAGE_BYTES);
  vnpu_barrier(table->device);  // a running job may walk the table as soon as it is linked
  *physical = page.physical;
  return true;
}

static void give_pages(const struct vnpu_page_table* table, uint64_t entry, uint64_t bytes) {
  const struct vnpu_page_run run = {entry & VNPU_PAGE_ADDRESS_MASK,
                                    (uint32_t)(bytes / VNPU_PAGE_BYTES)};
  vnpu_pool_give(table->pool, run);
}

static bool map_page(const struct vnpu_page_table* table, uint64_t address, uint32_t leaf_level,
                     uint64_t leaf) {
  uint64_t* entries = entries_at(table, table->root);
  for (uint32_t level = ROOT_LEVEL; level > leaf_level; --level) {
    uint64_t* entry = &entries[VNPU_PAGE_INDEX(address, level)];
    if (*entry == 0) {
      uint64_t below = 0;
      if (!take_empty_level(table, &below)) {
        return false;
      }
      set_entry(table, entry, below | VNPU_PAGE_VALID);
    }
    entries = entries_at(table, *entry);
  }
  set_entry(table, &entries[VNPU_PAGE_INDEX(address, leaf_level)], leaf);
  return true;
}

static bool maps_nothing(const uint64_t* entries) {
  for (uint32_t i = 0; i < VNPU_PAGE_ENTRIES; ++i) {
    if (entries[i] != 0) {
      return false;
    }
  }
  return true;
}

/// Recurses once for each level.
static void unmap_level(const struct vnpu_page_table* table, uint64_t* entries, uint32_t level,
                        uint64_t address, uint64_t end, bool give_back) {
  while (address < end) {
    const uint64_t next = vnpu_align_up(address + 1, bytes_at_level(level));
    uint64_t* entry = &entries[VNPU_PAGE_INDEX(address, level)];
    if (is_leaf(*entry)) {
      if (give_back) {
        give_pages(table, *entry, bytes_at_level(level));
      }
      set_entry(table, entry, 0);
    } else if (*entry != 0) {
      uint64_t* below = entries_at(table, *entry);
      unmap_level(table, below, level - 1, address, next < end ? next : end, give_back);
      if (maps_nothing(below)) {
        give_pages(table, *entry, VNPU_PAGE_BYTES);
        set_entry(table, entry, 0);
      }
    }
    address = next;
  }
}

bool vnpu_table_create(struct vnpu_page_table* table) {
  return take_empty_level(table, &table->root);
}

void vnpu_table_destroy(struct vnpu_page_table* table) {
  give_pages(table, table->root, VNPU_PAGE_BYTES);
  table->root = 0;
}

bool vnpu_table_map(const struct vnpu_page_table* table, uint64_t address, uint64_t physical,
                    uint64_t bytes, uint32_t permissions) {
  for (uint64_t done = 0; done < bytes;) {
    const bool large = bytes - done >= VNPU_LARGE_PAGE_BYTES &&
                       ((address + done) | (physical + done)) % VNPU_LARGE_PAGE_BYTES == 0;
    const uint32_t level = large ? 1 : 0;
    if (!map_page(table, address + done, level,
                  (physical + done) | permissions | VNPU_PAGE_VALID)) {
      return false;
    }
    done += bytes_at_level(level);
  }
  return true;
}

void vnpu_table_unmap(const struct vnpu_page_table* table, uint64_t address, uint64_t bytes,
                      bool give_back) {
  unmap_level(table, entries_at(table, table->root), ROOT_LEVEL, address, address + bytes,
              give_back);
  vnpu_invalidate_iommu(table->device);
}

uint64_t vnpu_table_translate(const struct vnpu_page_table* table, uint64_t address) {
  uint32_t level = ROOT_LEVEL;
  uint64_t entry = entries_at(table, table->root)[VNPU_PAGE_INDEX(address, level)];
  while (!is_leaf(entry) && level > 0) {
    --level;
    entry = entries_at(table, entry)[VNPU_PAGE_INDEX(address, level)];
  }
  return (entry & VNPU_PAGE_ADDRESS_MASK) + (address & (bytes_at_level(level) - 1));
}
