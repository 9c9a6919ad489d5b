// A 1 ms tick polls job.completed while the device idles for 2 s, as an RTOS idle task would.

#include "driver.h"

int main(void) {
  up();
  ring_up();
  for (int i = 0; i < 2000; ++i) {
    arm_timer(ticks() + 10000);
    __asm__ volatile("wfi");
    if (rd(VNPU_JOB_COMPLETED) != submitted) die("?");
  }
  put("idle ok\n");
  return 0;
}
