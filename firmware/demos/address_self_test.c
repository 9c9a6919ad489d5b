// Step 3: prove the data lines, the address decoding and the interrupt wire.

#include "firmware/demos/bring_up.h"

static void test_data_lines(void) {
  for (uint32_t bit = 1; bit != 0; bit <<= 1) {
    npu_write(VNPU_ID_SCRATCH, bit);
    expect(npu_read(VNPU_ID_SCRATCH) == bit, "each data line to carry its bit");
  }
}

/// Each register gets its own offset, so two that alias cannot both read back right.
static void test_address_lines(void) {
  const uint32_t last_channel = npu_read(VNPU_ID_DMA_CHANNELS) - 1;
  const uint32_t offsets[] = {VNPU_ID_SCRATCH,
                              VNPU_JOB_RING_LOW,
                              VNPU_JOB_RING_HIGH,
                              VNPU_JOB_COMPLETION_LOW,
                              VNPU_IOMMU_DIRECT_TABLE_LOW,
                              VNPU_DMA_DESCRIPTOR_LOW(0),
                              VNPU_DMA_DESCRIPTOR_HIGH(last_channel)};
  const size_t count = sizeof offsets / sizeof *offsets;
  for (size_t i = 0; i < count; ++i) {
    npu_write(offsets[i], offsets[i]);
  }
  for (size_t i = 0; i < count; ++i) {
    expect(npu_read(offsets[i]) == offsets[i], "each register at an address of its own");
    npu_write(offsets[i], 0);
  }
}

static void test_interrupt_line(void) {
  listen_for(VNPU_INTERRUPT_ENABLE_JOB_DONE_MASK);
  npu_write(VNPU_INTERRUPT_TEST, VNPU_INTERRUPT_TEST_JOB_DONE_MASK);
  expect(await_interrupt() == VNPU_INTERRUPT_STATE_JOB_DONE_MASK, "the forced source");
}

int main(void) {
  stop_watchdog();
  power_on();
  test_data_lines();
  test_address_lines();
  test_interrupt_line();
  board_print("address self-test passed\n");
  return 0;
}
