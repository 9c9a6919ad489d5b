// The platform hooks on the control CPU.

#include "firmware/rv32/board.h"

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

static void maintain_no_cache(void* context, const void* start, size_t bytes) {
  (void)context;
  (void)start;
  (void)bytes;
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
                                             .clean_cache = maintain_no_cache,
                                             .invalidate_cache = maintain_no_cache,
                                             .barrier = barrier};
