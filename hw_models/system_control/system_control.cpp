#include "hw_models/system_control/system_control.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace vnpu::hw {

SystemControl::SystemControl(const sc_core::sc_module_name& name, const BlockSetup& given)
    : Peripheral(name, given,
                 {{RegisterBlock::id}, {RegisterBlock::system}, {RegisterBlock::watchdog}}) {
  parameters.add("power_microseconds", kPowerMicroseconds);
  parameters.add("clock_cycles", kClockCycles);
  parameters.add("reset_cycles", kResetCycles);
}

void SystemControl::boot() {
  stored.reset();
  power_cycle_ = clock_cycle_ = kNever;
  ungated_clocks_ = 0;
  apply_clocks();
  restart_watchdog();
}

void SystemControl::set_reset_pin(bool asserted) {
  if (asserted == pin_asserted_) {
    return;
  }
  pin_asserted_ = asserted;
  if (asserted) {
    reset_device(ResetCause::pin);
  } else {
    restart_watchdog();
    drive_outputs();
  }
}

void SystemControl::reset_core(ResetCause cause) {
  constexpr std::array kCauses{"the pin", "software", "the watchdog", "the loss of its power"};
  log.info("the core is reset by {}", kCauses.at(static_cast<std::size_t>(cause)));
  core_reset.send(cause);
  notify(&Observer::was_reset, cause);
}

void SystemControl::reset_device(ResetCause cause) {
  const std::uint32_t causes = stored[VNPU_SYSTEM_RESET_CAUSE];
  reset_core(cause);
  boot();
  if (cause == ResetCause::watchdog) {
    stored[VNPU_SYSTEM_RESET_CAUSE] = causes | VNPU_SYSTEM_RESET_CAUSE_WATCHDOG_MASK;
  }
}

void SystemControl::step() {
  if (reached(watchdog_cycle_)) {
    reset_device(ResetCause::watchdog);
  }
  if (reached(power_cycle_)) {
    power_cycle_ = kNever;
    apply_power();
  }
  if (reached(clock_cycle_)) {
    clock_cycle_ = kNever;
    ungated_clocks_ = stored[VNPU_SYSTEM_CLOCK_REQUEST];
    apply_clocks();
  }
  if (resetting_ && reached(reset_end_cycle_) && write_fence->writes_have_landed(*this)) {
    resetting_ = false;
    drive_outputs();
  }
}

void SystemControl::apply_power() {
  const std::uint32_t requested = stored[VNPU_SYSTEM_POWER_REQUEST];
  if ((stored[VNPU_SYSTEM_POWER_STATUS] & ~requested & VNPU_SYSTEM_POWER_STATUS_CORE_MASK) != 0) {
    reset_core(ResetCause::power_off);
  }
  stored[VNPU_SYSTEM_POWER_STATUS] = requested;
  apply_clocks();
}

void SystemControl::apply_clocks() {
  const auto clocks_of = [&](std::uint32_t domain, std::uint32_t clocks) {
    return bits_if((stored[VNPU_SYSTEM_POWER_STATUS] & domain) != 0, clocks);
  };
  const std::uint32_t powered =
      clocks_of(VNPU_SYSTEM_POWER_STATUS_CORE_MASK,
                VNPU_SYSTEM_CLOCK_STATUS_CORE_MASK | VNPU_SYSTEM_CLOCK_STATUS_DMA_MASK) |
      clocks_of(VNPU_SYSTEM_POWER_STATUS_MATRIX_MASK, VNPU_SYSTEM_CLOCK_STATUS_MATRIX_MASK) |
      clocks_of(VNPU_SYSTEM_POWER_STATUS_VECTOR_MASK, VNPU_SYSTEM_CLOCK_STATUS_VECTOR_MASK);
  stored[VNPU_SYSTEM_CLOCK_STATUS] = ungated_clocks_ & powered;
  drive_outputs();
}

void SystemControl::drive_outputs() {
  const SystemState present{.power_status = stored[VNPU_SYSTEM_POWER_STATUS],
                            .clock_status = stored[VNPU_SYSTEM_CLOCK_STATUS],
                            .is_resetting = pin_asserted_ || resetting_,
                            .is_held_in_reset = pin_asserted_};
  log.debug("power_status is 0x{:x} and clock_status 0x{:x}", present.power_status,
            present.clock_status);
  core_power.send(present.has_power(VNPU_SYSTEM_POWER_STATUS_CORE_MASK));
  matrix_power.send(present.has_power(VNPU_SYSTEM_POWER_STATUS_MATRIX_MASK));
  vector_power.send(present.has_power(VNPU_SYSTEM_POWER_STATUS_VECTOR_MASK));
  core_clock.send(present.has_clock(VNPU_SYSTEM_CLOCK_STATUS_CORE_MASK));
  matrix_clock.send(present.has_clock(VNPU_SYSTEM_CLOCK_STATUS_MATRIX_MASK));
  vector_clock.send(present.has_clock(VNPU_SYSTEM_CLOCK_STATUS_VECTOR_MASK));
  dma_clock.send(present.has_clock(VNPU_SYSTEM_CLOCK_STATUS_DMA_MASK));
  state.send(present);
  const SystemStatus status{setup.core, present.power_status, present.clock_status,
                            present.is_resetting};
  if (std::exchange(reported_, status) != status) {
    notify(&Observer::system_changed, status);
  }
}

void SystemControl::restart_watchdog() {
  const bool enabled = (stored[VNPU_WATCHDOG_CONTROL] & VNPU_WATCHDOG_CONTROL_ENABLED_MASK) != 0;
  const std::uint32_t microseconds = std::max(stored[VNPU_WATCHDOG_TIMEOUT_US], 1U);
  watchdog_cycle_ = enabled && !pin_asserted_ ? now() + clock->cycles_in(microseconds) : kNever;
  wake();
}

std::uint32_t SystemControl::live_bits(const RegisterInfo& info) const {
  const Target& target = setup.target;
  switch (info.id) {
    case Register::id_command_set:
      return kCommandSetVersion;
    case Register::id_vtcm_bytes:
      return target.vtcm.usable_bytes;
    case Register::id_vector_units:
      return target.vector.units;
    case Register::id_dma_channels:
      return target.dma.channels;
    case Register::id_accumulators:
      return target.matrix.accumulators;
    case Register::id_sparsity:
      return target.matrix.sparsity;
    case Register::id_cores:
      return target.cores;
    case Register::id_core:
      return setup.core;
    case Register::id_clock_khz:
      return std::llround(clock->hertz() / 1e3);
    case Register::system_reset_status:
      return bits_if(pin_asserted_ || resetting_, VNPU_SYSTEM_RESET_STATUS_BUSY_MASK);
    case Register::watchdog_remaining_us: {
      const std::int64_t cycles = watchdog_cycle_ == kNever ? 0 : watchdog_cycle_ - now();
      return std::llround(static_cast<double>(cycles) * 1e6 / clock->hertz());
    }
    default:
      return 0;
  }
}

void SystemControl::written(const RegisterInfo& info, std::uint32_t value) {
  // A request that is written again and again still applies on time.
  if (info.id == Register::system_power_request) {
    power_cycle_ = std::min(power_cycle_, now() + clock->cycles_in(kPowerMicroseconds));
  } else if (info.id == Register::system_clock_request) {
    clock_cycle_ = std::min(clock_cycle_, now() + kClockCycles);
  } else if (info.id == Register::system_reset_request &&
             (value & VNPU_SYSTEM_RESET_REQUEST_CORE_MASK) != 0) {
    stored[VNPU_SYSTEM_RESET_CAUSE] |= VNPU_SYSTEM_RESET_CAUSE_SOFTWARE_MASK;
    resetting_ = true;
    reset_end_cycle_ = now() + kResetCycles;
    reset_core(ResetCause::software);
    drive_outputs();
  } else if (info.id == Register::watchdog_control ||
             (info.id == Register::watchdog_kick &&
              (value & VNPU_WATCHDOG_KICK_RESTART_MASK) != 0)) {
    restart_watchdog();
  }
  wake();
}

void SystemControl::trace_state(const Tracer& tracer) const {
  Peripheral::trace_state(tracer);
  tracer.add("power_status", stored[VNPU_SYSTEM_POWER_STATUS]);
  tracer.add("clock_status", stored[VNPU_SYSTEM_CLOCK_STATUS]);
  tracer.add("resetting", resetting_);
}

}  // namespace vnpu::hw
