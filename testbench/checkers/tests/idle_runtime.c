// No mistake: the runtime has no work, and wakes 2,000 times to tend the watchdog.

#include "firmware/runtime/runtime.h"
#include "firmware/rv32/board.h"

#define HEAP_BYTES (1u << 24)

int main(void) {
  static struct vnpu_runtime runtime;
  const struct vnpu_runtime_config config = {
      .memory = board_region(VNPU_DDR_BASE + HEAP_BYTES, HEAP_BYTES), .watchdog_us = 2000};
  if (vnpu_runtime_start(&runtime, &board_platform, &config) != VNPU_OK) {
    return 1;
  }
  for (int i = 0; i < 2000; ++i) {
    vnpu_runtime_sleep(&runtime, UINT64_MAX);
  }
  return vnpu_runtime_stop(&runtime);
}
