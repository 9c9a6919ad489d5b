// Traps, the timer and sleep.

#include "firmware/rv32/board.h"

#define MSTATUS_INTERRUPTS (1u << 3)
#define MIE_TIMER (1u << 7)
#define MIE_EXTERNAL (1u << 11)
#define MCAUSE_EXTERNAL_INTERRUPT 0x8000000bu
#define TICKS_PER_US (VNPU_TIMER_HZ / 1000000u)
#define EXIT_CODE_OF_TRAP 255

#define CSR_READ(name, result) __asm__ volatile("csrr %0, " #name : "=r"(result))
#define CSR_SET(name, bits) __asm__ volatile("csrs " #name ", %0" ::"r"(bits) : "memory")
#define CSR_CLEAR(name, bits) __asm__ volatile("csrc " #name ", %0" ::"r"(bits) : "memory")

static void (*npu_handler)(void);

/// The start-up code points mtvec here.
__attribute__((interrupt("machine"), aligned(4))) void board_trap(void) {
  uint32_t cause = 0;
  CSR_READ(mcause, cause);
  if (cause == MCAUSE_EXTERNAL_INTERRUPT && npu_handler != NULL) {
    npu_handler();
    return;
  }
  uint32_t pc = 0;
  uint32_t value = 0;
  CSR_READ(mepc, pc);
  CSR_READ(mtval, value);
  board_print("unexpected trap: mcause ");
  board_print_hex(cause);
  board_print(", mepc ");
  board_print_hex(pc);
  board_print(", mtval ");
  board_print_hex(value);
  board_print("\n");
  board_exit(EXIT_CODE_OF_TRAP);
}

uint64_t board_now_us(void) {
  volatile uint32_t* time = board_register(VNPU_TIMER_BASE + VNPU_TIMER_TIME);
  for (;;) {
    const uint32_t high = time[1];
    const uint32_t low = time[0];
    if (time[1] == high) {
      return (((uint64_t)high << 32) | low) / TICKS_PER_US;
    }
  }
}

void board_on_interrupt(void (*handler)(void)) {
  CSR_CLEAR(mstatus, MSTATUS_INTERRUPTS);
  npu_handler = handler;
  if (handler != NULL) {
    CSR_SET(mie, MIE_EXTERNAL);
    CSR_SET(mstatus, MSTATUS_INTERRUPTS);
  }
}

/// The flag is tested with interrupts off, so that none can slip in between the test and the wfi,
/// which wakes regardless.
static void sleep_unless(const volatile bool* flag, uint64_t deadline_us) {
  const uint64_t ticks =
      deadline_us < UINT64_MAX / TICKS_PER_US ? deadline_us * TICKS_PER_US : UINT64_MAX;
  uint32_t status = 0;
  CSR_READ(mstatus, status);
  CSR_CLEAR(mstatus, MSTATUS_INTERRUPTS);
  if (!*flag) {
    volatile uint32_t* compare = board_register(VNPU_TIMER_BASE + VNPU_TIMER_COMPARE);
    compare[0] = (uint32_t)ticks;
    compare[1] = (uint32_t)(ticks >> 32);
    CSR_SET(mie, MIE_TIMER | MIE_EXTERNAL);
    __asm__ volatile("wfi" ::: "memory");
    CSR_CLEAR(mie, MIE_TIMER);
  }
  CSR_SET(mstatus, status & MSTATUS_INTERRUPTS);
}

void board_sleep_until(uint64_t deadline_us) {
  const bool never = false;
  sleep_unless(&never, deadline_us);
}

bool board_wait_for(const volatile bool* flag, uint32_t timeout_us) {
  const uint64_t deadline = board_now_us() + timeout_us;
  while (!*flag && board_now_us() < deadline) {
    sleep_unless(flag, deadline);
  }
  return *flag;
}
