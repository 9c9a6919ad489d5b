#pragma once

#include <cstdint>
#include <systemc>

#include "hw_models/common/scheduler.hpp"

namespace vnpu::hw {

/// Maps core cycles to SystemC time, and runs the scheduler in the cycles that have work.
class CoreClock : public sc_core::sc_module, public Timebase {
 public:
  CoreClock(const sc_core::sc_module_name& name, double hertz);

  void drive(CoreScheduler& scheduler) { scheduler_ = &scheduler; }
  /// Applies from the next cycle.
  void set_hertz(double hertz);

  /// The first cycle that begins no earlier than `delay` from now.
  [[nodiscard]] std::int64_t cycle_after(const sc_core::sc_time& delay) const;

  [[nodiscard]] std::int64_t cycle() const override { return cycle_after(sc_core::SC_ZERO_TIME); }
  [[nodiscard]] double hertz() const override { return hertz_; }
  void run_at(std::int64_t cycle) override;

 private:
  void tick();
  void schedule(std::int64_t cycle);
  /// Each is rounded on its own, so that no error accumulates.
  [[nodiscard]] std::uint64_t ticks_at(std::int64_t cycle) const;

  CoreScheduler* scheduler_ = nullptr;
  sc_core::sc_event due_;
  std::int64_t due_cycle_ = 0;  // the process first runs at initialisation
  double hertz_ = 0;
  double ticks_per_cycle_ = 1;  // of the kernel's time resolution
  std::int64_t origin_cycle_ = 0;
  std::uint64_t origin_ticks_ = 0;
};

}  // namespace vnpu::hw
