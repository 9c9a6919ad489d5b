#pragma once

#include <cstdint>
#include <deque>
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

/// The consecutive cores that run a job.
struct JobCores {
  int first = 0;
  int count = 1;
};

/// One core's counters, by which the queues of a job are ordered.
class JobCounters {
 public:
  std::array<std::int64_t, kCounters> values{};

  /// Whether it did so at least `delay_cycles` ago. If not, `waiter` wakes when that may be so.
  bool has_reached(std::int64_t counter, std::int64_t value, std::int64_t delay_cycles,
                   Block& waiter);
  /// The new value counts from `cycle`, which need not have come.
  void raise(std::int64_t counter, std::int64_t value, std::int64_t cycle);
  /// Of the rises up to `cycle` no waiter will ask when they were.
  void forget_until(std::int64_t cycle);

 private:
  struct Rise {
    std::int64_t counter = 0;
    std::int64_t from = 0;
    std::int64_t cycle = 0;
  };

  std::deque<Rise> recent_;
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

struct CoreContext;
class LinkPort;

/// What all cores share.
struct DeviceContext {
  DeviceContext(Target chip, const NpuOptions& options, Timebase& timebase)
      : target(std::move(chip)),
        mode(options.mode),
        scheduler(timebase),
        jitter(options.jitter_seed) {}

  const Target target;
  const Mode mode;
  CoreScheduler scheduler;
  Jitter jitter;
  std::vector<CoreContext*> cores;
  InterruptLines interrupts;  // of all cores together
};

/// What all blocks of one core share.
struct CoreContext {
  /// Adds a core to the device.
  explicit CoreContext(DeviceContext& whole)
      : device(whole),
        target(whole.target),
        mode(whole.mode),
        scheduler(whole.scheduler),
        jitter(whole.jitter),
        number(static_cast<int>(whole.cores.size())),
        job_cores{number} {
    whole.cores.push_back(this);
    scheduler.begin_core();
  }
  CoreContext(const CoreContext&) = delete;
  CoreContext& operator=(const CoreContext&) = delete;

  DeviceContext& device;
  const Target& target;
  const Mode mode;
  CoreScheduler& scheduler;
  Jitter& jitter;
  const int number;
  JobCores job_cores;
  LinkPort* link = nullptr;
  RegisterValues registers;
  UsageMeter usage;
  AddressSpace job_space;
  JobCounters counters;
  std::vector<Observer*> observers;
  FaultInjector* injector = nullptr;
  /// Latches the error. A job's error also stops the job, before any other engine steps.
  std::function<void(DeviceError)> raise;

  [[nodiscard]] int number_in_job() const { return number - job_cores.first; }
  [[nodiscard]] CoreContext& core_of_job(std::int64_t core) const {
    return *device.cores[job_cores.first + core];
  }
  /// How long news takes between this core and one of its job's.
  [[nodiscard]] std::int64_t cycles_to(std::int64_t core) const {
    return core == number_in_job() ? 0 : target.link.latency_cycles;
  }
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
