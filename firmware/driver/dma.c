// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The device's ways into memory: DMA channels programmed directly, and the IOMMU.

#include "firmware/driver/access.h"

void vnpu_enable_iommu(const struct vnpu_device* device, uint64_t direct_table) {
  vnpu_write_each_core(device, VNPU_IOMMU_DIRECT_TABLE_LOW, (uint32_t)direct_table);
  vnpu_write_each_core(device, VNPU_IOMMU_DIRECT_TABLE_HIGH, (uint32_t)(direct_table >> 32));
  vnpu_write_each_core(device, VNPU_IOMMU_CONTROL, VNPU_IOMMU_CONTROL_ENABLED_MASK);
}

void vnpu_invalidate_iommu(const struct vnpu_device* device) {
  vnpu_barrier(device);
  vnpu_write_each_core(device, VNPU_IOMMU_INVALIDATE, VNPU_IOMMU_INVALIDATE_EVERY_MASK);
}

enum vnpu_status vnpu_dma_start(const struct vnpu_device* device, uint32_t channel,
                                uint64_t first_descriptor) {
  if (channel >= device->features[VNPU_FEATURE_DMA_CHANNELS] || first_descriptor == 0 ||
      first_descriptor % VNPU_DESCRIPTOR_ALIGNMENT != 0) {
    return VNPU_BAD_ARGUMENT;
  }
  if (VNPU_FIELD(vnpu_read(device, VNPU_DMA_STATUS(channel)), VNPU_DMA_STATUS_BUSY)) {
    return VNPU_BUSY;
  }
  vnpu_write_pair(device, VNPU_DMA_DESCRIPTOR_LOW(channel), VNPU_DMA_DESCRIPTOR_HIGH(channel),
                  first_descriptor);
  vnpu_barrier(device);
  vnpu_write(device, VNPU_DMA_CONTROL(channel), VNPU_DMA_CONTROL_START_MASK);
  return VNPU_OK;
}

enum vnpu_status vnpu_dma_wait(const struct vnpu_device* device, uint32_t channel,
                               uint32_t timeout_us) {
  const uint64_t deadline = vnpu_deadline_us(device, timeout_us);
  for (;;) {
    const bool expired = vnpu_now_us(device) >= deadline;
    vnpu_take_interrupts(device, VNPU_INTERRUPT_STATE_DMA_DONE_MASK);
    const uint32_t status = vnpu_read(device, VNPU_DMA_STATUS(channel));
    if (!VNPU_FIELD(status, VNPU_DMA_STATUS_BUSY)) {
      vnpu_barrier(device);
      return VNPU_FIELD(status, VNPU_DMA_STATUS_FAILED) ? VNPU_DEVICE_FAULT : VNPU_OK;
    }
    if (expired) {
      return VNPU_TIMEOUT;
    }
    // Another source may be holding the line high, and the sleep would then be a busy loop.
    device->platform.delay_us(device->platform.context, 1);
    vnpu_wait_for_interrupt(device, deadline);
  }
}
