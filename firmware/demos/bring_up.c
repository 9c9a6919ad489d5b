#include "firmware/demos/bring_up.h"

#define TIMEOUT_US 1000u

void expect(bool holds, const char* expectation) {
  if (!holds) {
    board_print("FAILED: expected ");
    board_print(expectation);
    board_print("\n");
    board_exit(1);
  }
}

void stop_watchdog(void) {
  expect(npu_read(VNPU_ID_MAGIC) == VNPU_ID_MAGIC_RESET, "an NPU at this address");
  npu_write(VNPU_WATCHDOG_CONTROL, 0);
}

static void request(uint32_t request_register, uint32_t status_register, uint32_t bits) {
  npu_write(request_register, bits);
  const uint64_t deadline = board_now_us() + TIMEOUT_US;
  while (npu_read(status_register) != bits) {
    expect(board_now_us() < deadline, "the request to take effect");
  }
}

void power_on(void) {
  request(VNPU_SYSTEM_POWER_REQUEST, VNPU_SYSTEM_POWER_STATUS,
          VNPU_SYSTEM_POWER_REQUEST_CORE_MASK | VNPU_SYSTEM_POWER_REQUEST_MATRIX_MASK |
              VNPU_SYSTEM_POWER_REQUEST_VECTOR_MASK);
  request(VNPU_SYSTEM_CLOCK_REQUEST, VNPU_SYSTEM_CLOCK_STATUS,
          VNPU_SYSTEM_CLOCK_REQUEST_CORE_MASK | VNPU_SYSTEM_CLOCK_REQUEST_MATRIX_MASK |
              VNPU_SYSTEM_CLOCK_REQUEST_VECTOR_MASK | VNPU_SYSTEM_CLOCK_REQUEST_DMA_MASK);
}

static volatile uint32_t fired_sources;
static volatile bool interrupted;

static void handle_interrupt(void) {
  const uint32_t sources = npu_read(VNPU_INTERRUPT_STATE);
  npu_write(VNPU_INTERRUPT_STATE, sources);  // the line is a level: without this, it fires again
  fired_sources |= sources;
  interrupted = true;
}

void listen_for(uint32_t sources) {
  board_on_interrupt(handle_interrupt);
  npu_write(VNPU_INTERRUPT_ENABLE, sources);
}

uint32_t await_interrupt(void) {
  expect(board_wait_for(&interrupted, TIMEOUT_US), "an interrupt");
  const uint32_t sources = fired_sources;
  fired_sources = 0;
  interrupted = false;
  board_barrier();  // before reading what the NPU wrote
  return sources;
}
