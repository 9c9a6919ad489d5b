#include "hw_models/cpu/peripherals.hpp"

#include <algorithm>

#include "spec/address_map.h"

namespace vnpu::hw {
namespace {

/// A match that is further off than this never comes; SystemC's time would soon overflow.
constexpr uint64_t kTimerHorizonTicks = uint64_t{VNPU_TIMER_HZ} * 3600 * 24 * 30;

uint64_t with_word(uint64_t whole, uint64_t offset, uint32_t word) {
  const uint64_t shift = offset % 8 * 8;
  return (whole & ~(uint64_t{UINT32_MAX} << shift)) | (uint64_t{word} << shift);
}

}  // namespace

std::optional<uint32_t> ExitRegister::read(uint64_t offset) const {
  return offset == VNPU_EXIT_CODE ? std::optional(0U) : std::nullopt;
}

void ExitRegister::write(uint64_t /*offset*/, uint32_t value) {
  if (on_exit) {
    on_exit(static_cast<int32_t>(value));
  }
}

MachineTimer::MachineTimer(const sc_core::sc_module_name& name)
    : RegisterDevice(name, false), tick_(1.0 / VNPU_TIMER_HZ, sc_core::SC_SEC) {
  SC_HAS_PROCESS(MachineTimer);
  SC_METHOD(update_interrupt);
  sensitive << update_ << reset;
}

uint64_t MachineTimer::elapsed_ticks() const {
  return sc_core::sc_time_stamp().value() / tick_.value();
}

std::optional<uint32_t> MachineTimer::read(uint64_t offset) const {
  if (offset == VNPU_TIMER_SOFTWARE_INTERRUPT) {
    return software_is_pending_ ? 1 : 0;
  }
  const uint64_t pair = offset / 8 * 8;
  if (pair != VNPU_TIMER_TIME && pair != VNPU_TIMER_COMPARE) {
    return std::nullopt;
  }
  const uint64_t whole = pair == VNPU_TIMER_TIME ? elapsed_ticks() + offset_ : compare_;
  return static_cast<uint32_t>(whole >> (offset % 8 * 8));
}

void MachineTimer::write(uint64_t offset, uint32_t value) {
  if (offset == VNPU_TIMER_SOFTWARE_INTERRUPT) {
    software_is_pending_ = (value & 1) != 0;
  } else if (offset / 8 * 8 == VNPU_TIMER_TIME) {
    offset_ = with_word(elapsed_ticks() + offset_, offset, value) - elapsed_ticks();
  } else {
    compare_ = with_word(compare_, offset, value);
  }
  update_.notify(sc_core::SC_ZERO_TIME);
}

void MachineTimer::update_interrupt() {
  if (reset.read()) {
    compare_ = UINT64_MAX;
    software_is_pending_ = false;
  }
  software_interrupt.write(software_is_pending_);
  const uint64_t elapsed = elapsed_ticks();
  const uint64_t count = elapsed + offset_;
  interrupt.write(count >= compare_);
  update_.cancel();
  if (count < compare_ &&
      compare_ - count < kTimerHorizonTicks - std::min(elapsed, kTimerHorizonTicks)) {
    update_.notify(sc_core::sc_time::from_value((elapsed + compare_ - count) * tick_.value()) -
                   sc_core::sc_time_stamp());
  }
}

}  // namespace vnpu::hw
