#pragma once

// An IOMMU page table, whose own pages come from a pool.

#include "firmware/driver/device.h"
#include "firmware/runtime/page_pool.h"

VNPU_BEGIN_C

#define VNPU_ADDRESS_SPACE_BYTES (UINT64_C(1) << VNPU_PAGE_SHIFT(VNPU_PAGE_LEVELS))

struct vnpu_page_table {
  const struct vnpu_device* device;
  struct vnpu_page_pool* pool;
  uint64_t root;  // physical
};

/// Takes an empty root from the pool. False if it has no page.
bool vnpu_table_create(struct vnpu_page_table* table);

/// For a table that maps nothing. The IOMMU was invalidated when its last mapping was removed.
void vnpu_table_destroy(struct vnpu_page_table* table);

/// Maps whole pages where nothing is mapped, with large pages where the addresses allow. If the
/// pool runs out it returns false, and the caller must unmap the range.
bool vnpu_table_map(const struct vnpu_page_table* table, uint64_t address, uint64_t physical,
                    uint64_t bytes, uint32_t permissions);

/// Removes whatever is mapped in a range that cuts no mapping in two, and frees the tables that
/// become empty. With `give_back` the mapped pages return to the pool as well.
void vnpu_table_unmap(const struct vnpu_page_table* table, uint64_t address, uint64_t bytes,
                      bool give_back);

/// The physical address behind one that is mapped.
uint64_t vnpu_table_translate(const struct vnpu_page_table* table, uint64_t address);

VNPU_END_C
