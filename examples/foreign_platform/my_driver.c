// A driver of one's own, written from the register header alone and compiled for the host.

#include "examples/foreign_platform/my_driver.h"

#include "spec/registers/structures.h"
#include "spec/registers/vnpu_registers.h"

#define SETTLE_US 100u
#define PAGE_BYTES 4096u

static void put(const struct vnpu_platform* platform, uint32_t offset, uint32_t value) {
  platform->write_register(platform->context, offset, value);
}

void my_driver_copy(const struct vnpu_platform* platform, struct vnpu_region memory) {
  put(platform, VNPU_WATCHDOG_CONTROL, 0);
  put(platform, VNPU_SYSTEM_POWER_REQUEST, VNPU_SYSTEM_POWER_REQUEST_CORE_MASK);
  platform->delay_us(platform->context, SETTLE_US);
  put(platform, VNPU_SYSTEM_CLOCK_REQUEST,
      VNPU_SYSTEM_CLOCK_REQUEST_CORE_MASK | VNPU_SYSTEM_CLOCK_REQUEST_DMA_MASK);
  platform->delay_us(platform->context, SETTLE_US);

  *(struct vnpu_descriptor*)memory.cpu =
      (struct vnpu_descriptor){.flags = VNPU_DESCRIPTOR_DESTINATION_VTCM,
                               .bytes = PAGE_BYTES,
                               .rows = 1,
                               .planes = 1,
                               .source = memory.physical + PAGE_BYTES};
  // The bug: the channel is started before it is told where its descriptor is.
  put(platform, VNPU_DMA_CONTROL(0), VNPU_DMA_CONTROL_START_MASK);
  put(platform, VNPU_DMA_DESCRIPTOR_LOW(0), (uint32_t)memory.physical);
  put(platform, VNPU_DMA_DESCRIPTOR_HIGH(0), (uint32_t)(memory.physical >> 32));
  platform->delay_us(platform->context, SETTLE_US);
}
