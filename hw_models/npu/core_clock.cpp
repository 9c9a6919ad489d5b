#include "hw_models/npu/core_clock.hpp"

#include <algorithm>
#include <utility>

namespace vnpu::hw {

CoreClock::CoreClock(const sc_core::sc_module_name& name, double hertz) : sc_module(name) {
  SC_HAS_PROCESS(CoreClock);
  SC_METHOD(tick);
  sensitive << due_;
  set_hertz(hertz);
}

void CoreClock::set_hertz(double hertz) {
  const std::int64_t next = cycle();
  origin_ticks_ = ticks_at(next);
  origin_cycle_ = next;
  hertz_ = hertz;
  const auto ticks_per_second = static_cast<double>(sc_core::sc_time(1, sc_core::SC_SEC).value());
  ticks_per_cycle_ = ticks_per_second / hertz;
  if (ticks_per_cycle_ < 1) {
    SC_REPORT_WARNING("/vnpu/npu/clock",
                      "a core cycle is shorter than the time resolution, and is stretched to it");
    ticks_per_cycle_ = 1;
  }
  if (sc_core::sc_is_running()) {
    due_.cancel();
    run_at(std::exchange(due_cycle_, kNever));
  }
}

std::uint64_t CoreClock::ticks_at(std::int64_t cycle) const {
  const auto cycles = static_cast<double>(std::max<std::int64_t>(cycle - origin_cycle_, 0));
  return origin_ticks_ + static_cast<std::uint64_t>(cycles * ticks_per_cycle_);
}

std::int64_t CoreClock::cycle_after(const sc_core::sc_time& delay) const {
  const std::uint64_t ticks = simcontext()->time_stamp().value() + delay.value();
  const auto elapsed = static_cast<double>(ticks - std::min(ticks, origin_ticks_));
  std::int64_t cycle = origin_cycle_ + static_cast<std::int64_t>(elapsed / ticks_per_cycle_);
  while (ticks_at(cycle) < ticks) {
    ++cycle;
  }
  return cycle;
}

void CoreClock::run_at(std::int64_t cycle) {
  if (cycle < due_cycle_) {
    schedule(std::max(cycle, this->cycle()));
  }
}

void CoreClock::schedule(std::int64_t cycle) {
  due_cycle_ = cycle;
  due_.notify(sc_core::sc_time::from_value(ticks_at(cycle) - simcontext()->time_stamp().value()));
}

void CoreClock::tick() {
  due_.cancel();  // set_hertz may have notified it while this process was already runnable
  const std::int64_t next = scheduler_->run(std::exchange(due_cycle_, kNever));
  if (next != kNever) {
    schedule(next);
  }
}

}  // namespace vnpu::hw
