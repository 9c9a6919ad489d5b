// On --target quad, core 0 alone is brought up (its watchdog stopped), and the firmware idles for
// 15 ms.
// Finding: idle-watchdog
// Options: --target quad

#include "driver.h"

int main(void) {
  up();
  for (int i = 0; i < 3; ++i) await(1);
  hex("core 0 reset_cause", rd(VNPU_SYSTEM_RESET_CAUSE));
  hex("core 0 power", rd(VNPU_SYSTEM_POWER_STATUS));
  return 0;
}
