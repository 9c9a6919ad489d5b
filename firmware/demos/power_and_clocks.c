// Step 2: power the domains, start the clocks, and see what the chip has.

#include "firmware/demos/bring_up.h"

static void show(const char* name, uint32_t offset) {
  board_print(name);
  board_print_decimal(npu_read(offset));
  board_print("\n");
}

int main(void) {
  stop_watchdog();
  expect(npu_read(VNPU_SYSTEM_POWER_STATUS) == 0, "no power at boot");
  power_on();
  npu_write(VNPU_JOB_RING_ENTRIES, 4);
  expect(npu_read(VNPU_JOB_RING_ENTRIES) == 4, "the core to hold a setting");
  board_print("power and clocks are on\n");
  show("core clock, kHz: ", VNPU_ID_CLOCK_KHZ);
  show("VTCM, bytes:     ", VNPU_ID_VTCM_BYTES);
  show("vector units:    ", VNPU_ID_VECTOR_UNITS);
  show("DMA channels:    ", VNPU_ID_DMA_CHANNELS);
  return 0;
}
