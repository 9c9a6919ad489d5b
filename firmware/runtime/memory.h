#pragma once

// Address spaces, and the buffers in them.

#include "firmware/runtime/page_table.h"

VNPU_BEGIN_C

/// The device memory that all address spaces draw on.
struct vnpu_heap {
  const struct vnpu_device* device;
  struct vnpu_page_pool pool;
  bool scrub;  // new buffers are zeroed
};

enum vnpu_addressing {
  /// Through the IOMMU. Jobs reach only this space's buffers, and since a buffer can be made of any
  /// pages, free memory is never too fragmented to use.
  VNPU_ISOLATED,
  /// Jobs reach all of memory, and buffers must be contiguous.
  VNPU_PHYSICAL,
};

/// What one client's jobs can reach.
struct vnpu_space {
  struct vnpu_heap* heap;
  enum vnpu_addressing addressing;
  struct vnpu_page_table table;  // its root is 0 if the addressing is physical
  struct vnpu_buffer* buffers;   // by rising address
};

/// It is linked into its space, so it must stay where it is until it is released.
struct vnpu_buffer {
  struct vnpu_space* space;  // null unless the buffer exists
  uint64_t address;          // as jobs see it; aligned to a page
  uint64_t bytes;
  uint8_t* cpu;  // null if its pages are scattered
  bool imported;
  uint32_t users;  // unfinished jobs
  struct vnpu_buffer* next;
};

enum vnpu_status vnpu_space_open(struct vnpu_space* space, struct vnpu_heap* heap,
                                 enum vnpu_addressing addressing);

/// VNPU_BUSY while it has buffers or models.
enum vnpu_status vnpu_space_close(struct vnpu_space* space);

/// `permissions` are VNPU_PAGE_READ, with VNPU_PAGE_WRITE if jobs may write to it.
enum vnpu_status vnpu_buffer_allocate(struct vnpu_buffer* buffer, struct vnpu_space* space,
                                      uint64_t bytes, uint32_t permissions);

/// Makes a buffer of the caller's memory, which starts on a page. Jobs can reach all of its last
/// page.
enum vnpu_status vnpu_buffer_import(struct vnpu_buffer* buffer, struct vnpu_space* space,
                                    struct vnpu_region memory, uint32_t permissions);

/// VNPU_BUSY while a job uses it. Does nothing to one that is zeroed, or already released.
enum vnpu_status vnpu_buffer_release(struct vnpu_buffer* buffer);

/// Copies, with the cache maintenance that they need. VNPU_BUSY while a job uses the buffer.
enum vnpu_status vnpu_buffer_write(const struct vnpu_buffer* buffer, uint64_t offset,
                                   const void* source, size_t bytes);
enum vnpu_status vnpu_buffer_read(const struct vnpu_buffer* buffer, uint64_t offset,
                                  void* destination, size_t bytes);

VNPU_END_C
