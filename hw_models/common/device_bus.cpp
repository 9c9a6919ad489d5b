#include "hw_models/common/device_bus.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace vnpu::hw {
namespace {

const char* subject_of(Purpose purpose) {
  switch (purpose) {
    case Purpose::data:
      return "data";
    case Purpose::commands:
      return "commands";
    case Purpose::descriptor:
      return "a descriptor";
    case Purpose::job:
      return "a job's structures";
    default:
      return "a page table";
  }
}

}  // namespace

std::int64_t burst_limit(const Target& target, std::uint64_t page_table) {
  const std::int64_t longest = target.dma.burst_bytes;
  return page_table == 0 ? longest : std::min<std::int64_t>(longest, VNPU_PAGE_BYTES);
}

void DeviceRequest::finish(std::int64_t cycle, Fault outcome) {
  done_cycle = cycle;
  fault = outcome;
  if (waiter != nullptr) {
    waiter->wake_at(cycle);
  }
}

DeviceError DeviceRequest::error() const {
  return {.fault = fault,
          .queue = access.queue,
          .offset = access.offset,
          .address = access.address,
          .is_write = access.is_write,
          .detail = fmt::format("{} {} bytes of {} at 0x{:x}: {}",
                                access.is_write ? "writing" : "reading", access.bytes,
                                subject_of(access.purpose), access.address, description_of(fault))};
}

Burst::Burst(DeviceBus& bus, DeviceRequest request) {
  auto shared = std::make_shared<DeviceRequest>(std::move(request));
  shared->physical_address = shared->access.address;
  request_ = {shared.get(), Abandon{shared}};
  bus.submit(std::move(shared));
}

StructureAccess::StructureAccess(DeviceBus& bus, const Target& target, const MemoryAccess& access,
                                 std::uint64_t page_table, const void* source) {
  const std::int64_t limit = burst_limit(target, page_table);
  for (std::int64_t done = 0; done < access.bytes;) {
    MemoryAccess part = access;
    part.address += done;
    part.bytes = std::min<std::int64_t>(access.bytes - done, limit - part.address % limit);
    auto data = std::make_unique<std::uint8_t[]>(part.bytes);
    if (source != nullptr) {
      std::memcpy(data.get(), static_cast<const std::uint8_t*>(source) + done, part.bytes);
    }
    bursts_.emplace_back(
        bus, DeviceRequest{.access = part, .page_table = page_table, .data = std::move(data)});
    done += part.bytes;
  }
}

bool StructureAccess::arrived(Block& waiter) {
  return std::ranges::all_of(bursts_, [&](Burst& burst) { return burst.arrived(waiter); });
}

const DeviceRequest* StructureAccess::failure() const {
  for (const Burst& burst : bursts_) {
    if (burst->fault != Fault::none) {
      return burst.operator->();
    }
  }
  return nullptr;
}

void StructureAccess::copy_to(void* destination) const {
  auto* next = static_cast<std::uint8_t*>(destination);
  for (const Burst& burst : bursts_) {
    next = std::copy_n(burst->data.get(), burst->access.bytes, next);
  }
}

}  // namespace vnpu::hw
