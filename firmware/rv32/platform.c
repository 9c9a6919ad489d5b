// The platform hooks on the control CPU.

#include "firmware/rv32/board.h"

// Zicbom, spelt so that an assembler without it will do.
#define CBO_INVAL(line) __asm__ volatile(".insn i 0x0f, 2, x0, %0, 0" ::"r"(line) : "memory")
#define CBO_CLEAN(line) __asm__ volatile(".insn i 0x0f, 2, x0, %0, 1" ::"r"(line) : "memory")
#define CBO_FLUSH(line) __asm__ volatile(".insn i 0x0f, 2, x0, %0, 2" ::"r"(line) : "memory")

static uintptr_t line_of(uintptr_t address) { return address - (address % BOARD_CACHE_LINE_BYTES); }

void board_clean(const volatile void* start, size_t bytes) {
  const uintptr_t end = (uintptr_t)start + bytes;
  for (uintptr_t at = (uintptr_t)start; at < end; at = line_of(at) + BOARD_CACHE_LINE_BYTES) {
    CBO_CLEAN(at);
  }
}

void board_invalidate(const volatile void* start, size_t bytes) {
  const uintptr_t end = (uintptr_t)start + bytes;
  for (uintptr_t at = (uintptr_t)start; at < end; at = line_of(at) + BOARD_CACHE_LINE_BYTES) {
    if (at == line_of(at) && end - at >= BOARD_CACHE_LINE_BYTES) {
      CBO_INVAL(at);
    } else {
      CBO_FLUSH(at);
    }
  }
}

static uint32_t read_register(void* context, uint32_t offset) {
  (void)context;
  return npu_read(offset);
}

static void write_register(void* context, uint32_t offset, uint32_t value) {
  (void)context;
  npu_write(offset, value);
}

static uint64_t now_us(void* context) {
  (void)context;
  return board_now_us();
}

static void delay_us(void* context, uint32_t duration_us) {
  const uint64_t end = now_us(context) + duration_us;
  while (now_us(context) <= end) {
  }
}

static void wait_for_interrupt(void* context, uint64_t deadline_us) {
  (void)context;
  board_sleep_until(deadline_us);
}

static void clean_cache(void* context, const void* start, size_t bytes) {
  (void)context;
  board_clean(start, bytes);
}

static void invalidate_cache(void* context, const void* start, size_t bytes) {
  (void)context;
  board_invalidate(start, bytes);
}

static void barrier(void* context) {
  (void)context;
  board_barrier();
}

const struct vnpu_platform board_platform = {.read_register = read_register,
                                             .write_register = write_register,
                                             .now_us = now_us,
                                             .delay_us = delay_us,
                                             .wait_for_interrupt = wait_for_interrupt,
                                             .clean_cache = clean_cache,
                                             .invalidate_cache = invalidate_cache,
                                             .barrier = barrier};
