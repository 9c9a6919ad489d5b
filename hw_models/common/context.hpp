#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "hw_models/common/peripheral.hpp"
#include "hw_models/common/scheduler.hpp"
#include "hw_models/npu/fault_injector.hpp"
#include "hw_models/npu/observer.hpp"
#include "hw_models/npu/options.hpp"
#include "hw_models/perf/usage.hpp"
#include "spec/target/target.hpp"

namespace vnpu::hw {

/// The memory that a job, or a chain started through the registers, can reach.
struct AddressSpace {
  std::int64_t vtcm_base = 0;
  std::int64_t vtcm_bytes = 0;
  std::uint64_t page_table = 0;  // 0: addresses are physical
};

/// The counters by which the queues of a job are ordered.
class JobCounters {
 public:
  std::array<std::int64_t, kCounters> values{};

  /// If not, `waiter` wakes when the counter next rises.
  bool has_reached(std::int64_t counter, std::int64_t value, Block& waiter);
  void raise(std::int64_t counter, std::int64_t value);

 private:
  std::array<Waiters, kCounters> waiters_;
};

/// Seeded delays, from none to thousands of cycles. Without a seed they are all 0.
class Jitter {
 public:
  explicit Jitter(std::optional<std::uint64_t> seed) : state_(seed) {}

  std::int64_t next_cycles() { return state_ ? draw() : 0; }

 private:
  std::int64_t draw();

  std::optional<std::uint64_t> state_;
};

/// What all blocks of one core share.
struct CoreContext {
  CoreContext(Target chip, const NpuOptions& options, Timebase& timebase)
      : target(std::move(chip)),
        mode(options.mode),
        scheduler(timebase),
        jitter(options.jitter_seed) {}

  const Target target;
  const Mode mode;
  CoreScheduler scheduler;
  Jitter jitter;
  RegisterValues registers;
  UsageMeter usage;
  AddressSpace job_space;
  JobCounters counters;
  std::vector<Observer*> observers;
  FaultInjector* injector = nullptr;
  /// Latches the error. A job's error also stops the job, before any other engine steps.
  std::function<void(const DeviceError&)> raise;

  [[nodiscard]] bool moves_data() const { return mode != Mode::timing; }
  /// `table`, or 0 if the IOMMU is bypassed.
  [[nodiscard]] std::uint64_t active_table(std::uint64_t table) const {
    return (registers[VNPU_IOMMU_CONTROL] & VNPU_IOMMU_CONTROL_ENABLED_MASK) != 0 ? table : 0;
  }

  /// Calls `event` of each observer with the arguments and the present cycle.
  template <typename Event, typename... Arguments>
  void notify(Event event, const Arguments&... arguments) const {
    for (Observer* observer : observers) {
      (observer->*event)(arguments..., scheduler.now());
    }
  }
};

}  // namespace vnpu::hw
