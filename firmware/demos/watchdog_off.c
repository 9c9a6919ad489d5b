// Step 1: stop the watchdog, and outlive its timeout.

#include "firmware/demos/bring_up.h"

int main(void) {
  const uint32_t timeout_us = npu_read(VNPU_WATCHDOG_TIMEOUT_US);
  stop_watchdog();
  board_sleep_until(2 * (uint64_t)timeout_us);
  expect(npu_read(VNPU_SYSTEM_RESET_CAUSE) == VNPU_SYSTEM_RESET_CAUSE_POWER_ON_MASK,
         "no reset but the one at power-on");
  board_print("watchdog off: still running after ");
  board_print_decimal(board_now_us() / 1000);
  board_print(" ms\n");
  return 0;
}
