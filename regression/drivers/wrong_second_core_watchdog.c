// A second core is powered up, but its watchdog is left running.
// Finding: watchdog-reset
// Options: --target quad
// Core: 1

#include "driver.h"

int main(void) {
  up();
  request(VNPU_CORE_WINDOW(1) + VNPU_SYSTEM_POWER_REQUEST, 7); /* BUG */
  wr(VNPU_CORE_WINDOW(2) + VNPU_WATCHDOG_CONTROL, 0);
  wr(VNPU_CORE_WINDOW(3) + VNPU_WATCHDOG_CONTROL, 0);
  arm_timer(ticks() + 110000);
  __asm__ volatile("wfi");
  return 0;
}
