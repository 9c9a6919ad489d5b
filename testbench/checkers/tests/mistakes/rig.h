#pragma once

// The correct steps around each firmware's one mistake. The macros keep the program counter of a
// register access in the function that the test expects.

#include "firmware/demos/bring_up.h"
#include "spec/commands/vnpu_commands.h"

#define NPU(offset) (*(volatile uint32_t*)(VNPU_NPU_BASE + (offset)))
#define WAIT_FOR_INTERRUPT() __asm__ volatile("wfi" ::: "memory")
#define UNMASK_NPU_LINE() __asm__ volatile("csrs mie, %0" ::"r"(1U << 11))

#define START_CHANNEL_0(address)                            \
  do {                                                      \
    board_barrier();                                        \
    NPU(VNPU_DMA_DESCRIPTOR_LOW(0)) = (uint32_t)(address);  \
    NPU(VNPU_DMA_CONTROL(0)) = VNPU_DMA_CONTROL_START_MASK; \
  } while (0)

#define RING_AND_WAIT(count)                                   \
  do {                                                         \
    board_barrier();                                           \
    NPU(VNPU_JOB_DOORBELL) = (count);                          \
    while (NPU(VNPU_JOB_STATUS) & VNPU_JOB_STATUS_BUSY_MASK) { \
    }                                                          \
  } while (0)

static inline void bring_up(void) {
  stop_watchdog();
  power_on();
}

static inline void await_channel_0(void) {
  while (npu_read(VNPU_DMA_STATUS(0)) & VNPU_DMA_STATUS_BUSY_MASK) {
  }
}

/// Sets up rings of two entries. Returns the jobs, each of which ends at once.
static inline struct vnpu_job* start_ring(void) {
  static const struct vnpu_command_end end = {VNPU_OPCODE_END};
  static _Alignas(VNPU_RING_ALIGNMENT) struct vnpu_job jobs[2];
  static _Alignas(VNPU_RING_ALIGNMENT) struct vnpu_completion completions[2];
  jobs[0].commands = jobs[1].commands = board_physical(&end);
  jobs[0].command_bytes = jobs[1].command_bytes = sizeof end;
  NPU(VNPU_JOB_RING_LOW) = (uint32_t)board_physical(jobs);
  NPU(VNPU_JOB_COMPLETION_LOW) = (uint32_t)board_physical(completions);
  NPU(VNPU_JOB_RING_ENTRIES) = 2;
  return jobs;
}

/// A chain of one descriptor, which fills the start of VTCM.
static inline struct vnpu_descriptor* fill_descriptor(void) {
  static _Alignas(VNPU_DESCRIPTOR_ALIGNMENT) struct vnpu_descriptor descriptor = {
      .flags = VNPU_DESCRIPTOR_FILL | VNPU_DESCRIPTOR_DESTINATION_VTCM,
      .bytes = 4096,
      .rows = 1,
      .planes = 1};
  return &descriptor;
}
