// SystemC time as picoseconds.
#pragma once

#include <cmath>
#include <cstdint>
#include <systemc>

namespace vnpu::hw {

/// Converts between SystemC's time, at whatever resolution the platform chose, and the whole
/// picoseconds of the timing models. Rounding never makes anything early.
class PicosecondScale {
 public:
  PicosecondScale() {
    const int64_t tick_fs = std::llround(sc_core::sc_get_time_resolution().to_seconds() * 1e15);
    ps_per_tick_ = tick_fs >= 1000 ? tick_fs / 1000 : 1;
    ticks_per_ps_ = tick_fs >= 1000 ? 1 : 1000 / tick_fs;
  }

  [[nodiscard]] int64_t now_plus(const sc_core::sc_time& delay) const {
    const auto ticks = static_cast<int64_t>(kernel_->time_stamp().value() + delay.value());
    return ticks_per_ps_ == 1 ? ticks * ps_per_tick_ : (ticks + ticks_per_ps_ - 1) / ticks_per_ps_;
  }

  [[nodiscard]] int64_t now() const { return now_plus(sc_core::SC_ZERO_TIME); }

  [[nodiscard]] sc_core::sc_time time(int64_t ps) const {
    return sc_core::sc_time::from_value(ticks(ps));
  }

  /// Zero for a time that has passed.
  [[nodiscard]] sc_core::sc_time delay_until(int64_t ps) const {
    const int64_t left = ticks(ps) - static_cast<int64_t>(kernel_->time_stamp().value());
    return left > 0 ? sc_core::sc_time::from_value(left) : sc_core::SC_ZERO_TIME;
  }

 private:
  [[nodiscard]] int64_t ticks(int64_t ps) const {
    return ps_per_tick_ == 1 ? ps * ticks_per_ps_ : (ps + ps_per_tick_ - 1) / ps_per_tick_;
  }

  const sc_core::sc_simcontext* kernel_ = sc_core::sc_get_curr_simcontext();
  int64_t ps_per_tick_;
  int64_t ticks_per_ps_;
};

}  // namespace vnpu::hw
