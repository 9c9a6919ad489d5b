#pragma once

// Board support for the SoC's RV32 control CPU. It has no address translation, so a
// pointer is also the physical address that the NPU uses.

#include <stdbool.h>

#include "firmware/driver/platform.h"
#include "spec/address_map.h"
#include "spec/registers/structures.h"

static inline volatile uint32_t* board_register(uintptr_t address) {
  return (volatile uint32_t*)address;
}

static inline uint32_t npu_read(uint32_t offset) { return *board_register(VNPU_NPU_BASE + offset); }

static inline void npu_write(uint32_t offset, uint32_t value) {
  *board_register(VNPU_NPU_BASE + offset) = value;
}

/// Orders memory and device accesses, for the compiler as well as the CPU.
static inline void board_barrier(void) { __asm__ volatile("fence iorw, iorw" ::: "memory"); }

#define BOARD_CACHE_LINE_BYTES 64u

/// Writes the lines that hold these bytes back to memory. A barrier must follow.
void board_clean(const volatile void* start, size_t bytes);
/// Drops the lines that hold these bytes from the cache. A line that also holds other bytes is
/// written back first.
void board_invalidate(const volatile void* start, size_t bytes);

static inline uint64_t board_physical(const volatile void* pointer) { return (uintptr_t)pointer; }

static inline struct vnpu_region board_region(uintptr_t address, size_t bytes) {
  return (struct vnpu_region){(uint8_t*)address, address, bytes};
}

/// The platform hooks for the driver and the runtime. They work without an interrupt handler.
extern const struct vnpu_platform board_platform;

/// Ends the simulation. Returning from main does the same.
_Noreturn void board_exit(int code);

void board_print(const char* text);
void board_print_decimal(uint64_t value);
void board_print_hex(uint32_t value);

/// The time since power-on. A reset by the watchdog does not restart it.
uint64_t board_now_us(void);

/// Installs `handler` for the NPU's interrupt. The handler must clear the interrupt's source. A
/// null handler masks the interrupt again.
void board_on_interrupt(void (*handler)(void));

/// Sleeps until the NPU's interrupt line is high or the deadline has come. A handler, if there is
/// one, has run by the time this returns.
void board_sleep_until(uint64_t deadline_us);

/// Sleeps until a handler has set `flag`. Returns false on a timeout.
bool board_wait_for(const volatile bool* flag, uint32_t timeout_us);
