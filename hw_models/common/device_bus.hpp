#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "hw_models/common/scheduler.hpp"
#include "hw_models/npu/observer.hpp"
#include "spec/target/target.hpp"

// How blocks reach device memory: through the IOMMU to the memory port, which speaks TLM.

namespace vnpu::hw {

/// Above every DMA priority: an engine that lacks its commands can hide no latency.
inline constexpr int kControlPriority = VNPU_DMA_PRIORITY_RANK_MASK + 1;

using BurstData = std::unique_ptr<std::uint8_t[]>;

/// No transaction crosses a multiple of this.
std::int64_t burst_limit(const Target& target, std::uint64_t page_table);

struct DeviceRequest {
  MemoryAccess access;
  std::uint64_t page_table = 0;
  int priority = kControlPriority;
  BurstData data;  // null if only the timing matters

  std::uint64_t physical_address = 0;
  std::int64_t done_cycle = kNever;
  Fault fault = Fault::none;
  Block* waiter = nullptr;
  bool abandoned = false;  // it need not be sent

  void finish(std::int64_t cycle, Fault outcome);
  [[nodiscard]] DeviceError error() const;
};

class DeviceBus {
 public:
  virtual ~DeviceBus() = default;

  virtual void submit(std::shared_ptr<DeviceRequest> request) = 0;
  /// Whether every write that was sent has been answered. If not, `waiter` wakes when it may be.
  virtual bool writes_have_landed(Block& waiter) = 0;
};

/// A block's hold on one transaction. Dropping it abandons the transaction, whose buffer lives on
/// for as long as memory may use it.
class Burst {
 public:
  Burst() = default;
  Burst(DeviceBus& bus, DeviceRequest request);

  explicit operator bool() const { return request_ != nullptr; }
  DeviceRequest* operator->() const { return request_.get(); }

  /// Whether the answer has come. If not, `waiter` wakes when it does.
  bool arrived(Block& waiter) {
    request_->waiter = &waiter;
    return waiter.reached(request_->done_cycle);
  }

 private:
  struct Abandon {
    std::shared_ptr<DeviceRequest> shared;

    void operator()(DeviceRequest* request) const {
      request->abandoned = true;
      request->waiter = nullptr;
    }
  };

  std::unique_ptr<DeviceRequest, Abandon> request_;
};

/// A read or write of a structure, in as many bursts as it needs.
class StructureAccess {
 public:
  StructureAccess() = default;
  /// A write takes its bytes from `source`.
  StructureAccess(DeviceBus& bus, const Target& target, const MemoryAccess& access,
                  std::uint64_t page_table = 0, const void* source = nullptr);

  explicit operator bool() const { return !bursts_.empty(); }

  bool arrived(Block& waiter);
  /// Once it has arrived: the first burst that failed, or null.
  [[nodiscard]] const DeviceRequest* failure() const;
  void copy_to(void* destination) const;

 private:
  std::vector<Burst> bursts_;
};

}  // namespace vnpu::hw
