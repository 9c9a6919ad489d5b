#include "firmware/runtime/memory.h"

#include "firmware/driver/access.h"

/// Even an empty buffer has a page, and so an address of its own.
static uint64_t mapped_bytes(const struct vnpu_buffer* buffer) {
  return vnpu_align_up(buffer->bytes != 0 ? buffer->bytes : 1, VNPU_PAGE_BYTES);
}

static bool are_permissions(uint32_t permissions) {
  return permissions != 0 && (permissions & ~(VNPU_PAGE_READ | VNPU_PAGE_WRITE)) == 0;
}

/// Finds the lowest free addresses that start `phase` bytes into a large page. The page after each
/// buffer stays unmapped, as do the lowest addresses, so that overruns and null pointers fault.
static bool choose_address(struct vnpu_buffer* buffer, const struct vnpu_space* space,
                           uint64_t phase) {
  const uint64_t needed = mapped_bytes(buffer) + VNPU_PAGE_BYTES;
  buffer->address = VNPU_LARGE_PAGE_BYTES + phase;
  for (const struct vnpu_buffer* other = space->buffers;
       other != NULL && other->address < buffer->address + needed; other = other->next) {
    const uint64_t end = other->address + mapped_bytes(other) + VNPU_PAGE_BYTES;
    buffer->address = vnpu_align_up(end, VNPU_LARGE_PAGE_BYTES) + phase;
  }
  return buffer->address + needed <= VNPU_ADDRESS_SPACE_BYTES;
}

static void link_buffer(struct vnpu_buffer* buffer, struct vnpu_space* space) {
  struct vnpu_buffer** link = &space->buffers;
  while (*link != NULL && (*link)->address < buffer->address) {
    link = &(*link)->next;
  }
  buffer->space = space;
  buffer->next = *link;
  *link = buffer;
}

/// Also cleans pages that are not zeroed: a dirty line must not be evicted over a job's output.
static void prepare_pages(const struct vnpu_heap* heap, struct vnpu_page_run run) {
  uint8_t* start = vnpu_pool_pointer(&heap->pool, run.physical);
  const size_t bytes = (size_t)run.count * VNPU_PAGE_BYTES;
  if (heap->scrub) {
    __builtin_memset(start, 0, bytes);
  }
  vnpu_clean(heap->device, start, bytes);
}

static bool allocate_contiguous(struct vnpu_buffer* buffer, struct vnpu_heap* heap,
                                uint32_t pages) {
  const struct vnpu_page_run run = vnpu_pool_take(&heap->pool, pages);
  if (run.count == 0) {
    return false;
  }
  prepare_pages(heap, run);
  buffer->address = run.physical;
  buffer->cpu = vnpu_pool_pointer(&heap->pool, run.physical);
  return true;
}

/// Maps up to `pages` pages at `address`, and returns how many: 0 if memory has run out.
static uint32_t map_some_pages(const struct vnpu_space* space, uint64_t address, uint32_t pages,
                               uint32_t permissions) {
  struct vnpu_page_pool* pool = &space->heap->pool;
  struct vnpu_page_run run = {0};
  if (pages >= VNPU_PAGE_ENTRIES && address % VNPU_LARGE_PAGE_BYTES == 0) {
    run = vnpu_pool_take(pool, VNPU_PAGE_ENTRIES);
  }
  if (run.count == 0) {
    run = vnpu_pool_take_some(pool, pages);
  }
  prepare_pages(space->heap, run);
  const uint64_t bytes = (uint64_t)run.count * VNPU_PAGE_BYTES;
  if (!vnpu_table_map(&space->table, address, run.physical, bytes, permissions)) {
    vnpu_table_unmap(&space->table, address, bytes, false);
    vnpu_pool_give(pool, run);
    return 0;
  }
  return run.count;
}

static bool allocate_scattered(struct vnpu_buffer* buffer, const struct vnpu_space* space,
                               uint32_t pages, uint32_t permissions) {
  if (!choose_address(buffer, space, 0)) {
    return false;
  }
  for (uint32_t done = 0; done < pages;) {
    const uint64_t address = buffer->address + ((uint64_t)done * VNPU_PAGE_BYTES);
    const uint32_t count = map_some_pages(space, address, pages - done, permissions);
    if (count == 0) {
      vnpu_table_unmap(&space->table, buffer->address, mapped_bytes(buffer), true);
      return false;
    }
    done += count;
  }
  return true;
}

enum vnpu_status vnpu_space_open(struct vnpu_space* space, struct vnpu_heap* heap,
                                 enum vnpu_addressing addressing) {
  *space = (struct vnpu_space){.heap = heap,
                               .addressing = addressing,
                               .table = {.device = heap->device, .pool = &heap->pool}};
  return addressing == VNPU_PHYSICAL || vnpu_table_create(&space->table) ? VNPU_OK : VNPU_NO_MEMORY;
}

enum vnpu_status vnpu_space_close(struct vnpu_space* space) {
  if (space->buffers != NULL) {
    return VNPU_BUSY;
  }
  if (space->table.root != 0) {
    vnpu_table_destroy(&space->table);
  }
  return VNPU_OK;
}

enum vnpu_status vnpu_buffer_allocate(struct vnpu_buffer* buffer, struct vnpu_space* space,
                                      uint64_t bytes, uint32_t permissions) {
  *buffer = (struct vnpu_buffer){.bytes = bytes};
  if (!are_permissions(permissions)) {
    return VNPU_BAD_ARGUMENT;
  }
  if (bytes > (uint64_t)space->heap->pool.free_count * VNPU_PAGE_BYTES) {
    return VNPU_NO_MEMORY;
  }
  const uint32_t pages = (uint32_t)(mapped_bytes(buffer) / VNPU_PAGE_BYTES);
  if (!(space->addressing == VNPU_PHYSICAL
            ? allocate_contiguous(buffer, space->heap, pages)
            : allocate_scattered(buffer, space, pages, permissions))) {
    return VNPU_NO_MEMORY;
  }
  link_buffer(buffer, space);
  return VNPU_OK;
}

enum vnpu_status vnpu_buffer_import(struct vnpu_buffer* buffer, struct vnpu_space* space,
                                    struct vnpu_region memory, uint32_t permissions) {
  *buffer = (struct vnpu_buffer){
      .address = memory.physical, .bytes = memory.bytes, .cpu = memory.cpu, .imported = true};
  if (!are_permissions(permissions) || memory.physical % VNPU_PAGE_BYTES != 0 ||
      buffer->bytes == 0 || buffer->bytes > VNPU_FILE_MAX_BUFFER_BYTES) {
    return VNPU_BAD_ARGUMENT;
  }
  if (space->addressing == VNPU_ISOLATED) {
    if (!choose_address(buffer, space, memory.physical % VNPU_LARGE_PAGE_BYTES)) {
      return VNPU_NO_MEMORY;
    }
    if (!vnpu_table_map(&space->table, buffer->address, memory.physical, mapped_bytes(buffer),
                        permissions)) {
      vnpu_table_unmap(&space->table, buffer->address, mapped_bytes(buffer), false);
      return VNPU_NO_MEMORY;
    }
  }
  vnpu_clean(space->heap->device, memory.cpu, memory.bytes);
  link_buffer(buffer, space);
  return VNPU_OK;
}

enum vnpu_status vnpu_buffer_release(struct vnpu_buffer* buffer) {
  struct vnpu_space* space = buffer->space;
  if (space == NULL) {
    return VNPU_OK;
  }
  if (buffer->users != 0) {
    return VNPU_BUSY;
  }
  if (space->addressing == VNPU_ISOLATED) {
    vnpu_table_unmap(&space->table, buffer->address, mapped_bytes(buffer), !buffer->imported);
  } else if (!buffer->imported) {
    const uint32_t pages = (uint32_t)(mapped_bytes(buffer) / VNPU_PAGE_BYTES);
    vnpu_pool_give(&space->heap->pool, (struct vnpu_page_run){buffer->address, pages});
  }
  struct vnpu_buffer** link = &space->buffers;
  while (*link != buffer) {
    link = &(*link)->next;
  }
  *link = buffer->next;
  *buffer = (struct vnpu_buffer){0};
  return VNPU_OK;
}

static enum vnpu_status check_copy(const struct vnpu_buffer* buffer, uint64_t offset,
                                   size_t bytes) {
  if (buffer->space == NULL || offset > buffer->bytes || bytes > buffer->bytes - offset) {
    return VNPU_BAD_ARGUMENT;
  }
  return buffer->users != 0 ? VNPU_BUSY : VNPU_OK;
}

/// Where the CPU finds a byte of the buffer. Shortens `bytes` to what is contiguous from there.
static uint8_t* locate(const struct vnpu_buffer* buffer, uint64_t offset, size_t* bytes) {
  if (buffer->cpu != NULL) {
    return buffer->cpu + (size_t)offset;
  }
  const size_t rest_of_page = VNPU_PAGE_BYTES - (size_t)(offset % VNPU_PAGE_BYTES);
  *bytes = *bytes < rest_of_page ? *bytes : rest_of_page;
  const struct vnpu_page_table* table = &buffer->space->table;
  return vnpu_pool_pointer(table->pool, vnpu_table_translate(table, buffer->address + offset));
}

enum vnpu_status vnpu_buffer_write(const struct vnpu_buffer* buffer, uint64_t offset,
                                   const void* source, size_t bytes) {
  const enum vnpu_status status = check_copy(buffer, offset, bytes);
  for (size_t done = 0; status == VNPU_OK && done < bytes;) {
    size_t piece = bytes - done;
    uint8_t* memory = locate(buffer, offset + done, &piece);
    // Stale bytes that share a cache line with the new ones would be written back with them.
    vnpu_invalidate(buffer->space->heap->device, memory, piece);
    __builtin_memcpy(memory, (const uint8_t*)source + done, piece);
    vnpu_clean(buffer->space->heap->device, memory, piece);
    done += piece;
  }
  return status;
}

enum vnpu_status vnpu_buffer_read(const struct vnpu_buffer* buffer, uint64_t offset,
                                  void* destination, size_t bytes) {
  const enum vnpu_status status = check_copy(buffer, offset, bytes);
  for (size_t done = 0; status == VNPU_OK && done < bytes;) {
    size_t piece = bytes - done;
    const uint8_t* memory = locate(buffer, offset + done, &piece);
    vnpu_invalidate(buffer->space->heap->device, memory, piece);
    __builtin_memcpy((uint8_t*)destination + done, memory, piece);
    done += piece;
  }
  return status;
}
