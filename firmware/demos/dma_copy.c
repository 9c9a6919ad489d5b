// Step 4: copy from DDR to VTCM and back, with a chain of two descriptors.

#include "firmware/demos/bring_up.h"

#define WORDS 1024u

static uint32_t source[WORDS];
static _Alignas(BOARD_CACHE_LINE_BYTES) uint32_t destination[WORDS];
static _Alignas(BOARD_CACHE_LINE_BYTES) struct vnpu_descriptor chain[2];

static void copy_through_vtcm(void) {
  chain[0] = (struct vnpu_descriptor){.next = board_physical(&chain[1]),
                                      .flags = VNPU_DESCRIPTOR_DESTINATION_VTCM,
                                      .bytes = sizeof source,
                                      .rows = 1,
                                      .planes = 1,
                                      .source = board_physical(source)};
  // Without the order bit, this would start reading VTCM before the first has filled it.
  chain[1] =
      (struct vnpu_descriptor){.flags = VNPU_DESCRIPTOR_SOURCE_VTCM | VNPU_DESCRIPTOR_ORDERED,
                               .bytes = sizeof destination,
                               .rows = 1,
                               .planes = 1,
                               .destination = board_physical(destination)};
  board_clean(chain, sizeof chain);
  board_clean(source, sizeof source);
  board_clean(destination, sizeof destination);  // a dirty line could later overwrite the copy
  listen_for(VNPU_INTERRUPT_ENABLE_DMA_DONE_MASK | VNPU_INTERRUPT_ENABLE_ERROR_MASK);
  npu_write(VNPU_DMA_DESCRIPTOR_LOW(0), (uint32_t)board_physical(chain));
  npu_write(VNPU_DMA_DESCRIPTOR_HIGH(0), 0);
  board_barrier();  // the descriptors must be in memory before the channel starts
  npu_write(VNPU_DMA_CONTROL(0), VNPU_DMA_CONTROL_START_MASK);
  expect(await_interrupt() == VNPU_INTERRUPT_STATE_DMA_DONE_MASK, "the chain to end well");
  board_invalidate(chain, sizeof chain);
  expect((chain[1].flags & VNPU_DESCRIPTOR_DONE) != 0, "the done bit");
  board_invalidate(destination, sizeof destination);
}

int main(void) {
  stop_watchdog();
  power_on();
  for (uint32_t i = 0; i < WORDS; ++i) {
    source[i] = (i + 1) * 0x9e3779b9U;
  }
  copy_through_vtcm();
  for (uint32_t i = 0; i < WORDS; ++i) {
    expect(destination[i] == source[i], "every word to arrive");
  }
  board_print("DMA copy passed\n");
  return 0;
}
