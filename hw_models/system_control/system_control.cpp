#include "hw_models/system_control/system_control.hpp"

#include <algorithm>
#include <cmath>

namespace vnpu::hw {

SystemControl::SystemControl(CoreContext& context, DeviceBus& bus, Outputs outputs)
    : Block(context.scheduler), context_(context), bus_(bus), outputs_(std::move(outputs)) {}

void SystemControl::boot() {
  for (const RegisterInfo& info : register_table()) {
    context_.registers[info.offset] = info.reset;
  }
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
  }
}

void SystemControl::reset_device(ResetCause cause) {
  const std::uint32_t causes = context_.registers[VNPU_SYSTEM_RESET_CAUSE];
  outputs_.reset(cause);
  boot();
  if (cause == ResetCause::watchdog) {
    context_.registers[VNPU_SYSTEM_RESET_CAUSE] = causes | VNPU_SYSTEM_RESET_CAUSE_WATCHDOG_MASK;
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
    ungated_clocks_ = context_.registers[VNPU_SYSTEM_CLOCK_REQUEST];
    apply_clocks();
  }
  if (resetting_ && reached(reset_end_cycle_) && bus_.writes_have_landed(*this)) {
    resetting_ = false;
  }
}

void SystemControl::apply_power() {
  RegisterValues& registers = context_.registers;
  const std::uint32_t requested = registers[VNPU_SYSTEM_POWER_REQUEST];
  if ((registers[VNPU_SYSTEM_POWER_STATUS] & ~requested & VNPU_SYSTEM_POWER_STATUS_CORE_MASK) !=
      0) {
    outputs_.reset(ResetCause::power_off);
  }
  registers[VNPU_SYSTEM_POWER_STATUS] = requested;
  apply_clocks();
}

void SystemControl::apply_clocks() {
  const auto clocks_of = [&](std::uint32_t domain, std::uint32_t clocks) {
    return bits_if((context_.registers[VNPU_SYSTEM_POWER_STATUS] & domain) != 0, clocks);
  };
  const std::uint32_t powered =
      clocks_of(VNPU_SYSTEM_POWER_STATUS_CORE_MASK,
                VNPU_SYSTEM_CLOCK_STATUS_CORE_MASK | VNPU_SYSTEM_CLOCK_STATUS_DMA_MASK) |
      clocks_of(VNPU_SYSTEM_POWER_STATUS_MATRIX_MASK, VNPU_SYSTEM_CLOCK_STATUS_MATRIX_MASK) |
      clocks_of(VNPU_SYSTEM_POWER_STATUS_VECTOR_MASK, VNPU_SYSTEM_CLOCK_STATUS_VECTOR_MASK);
  context_.registers[VNPU_SYSTEM_CLOCK_STATUS] = ungated_clocks_ & powered;
  outputs_.set_clocks(ungated_clocks_ & powered);
}

void SystemControl::restart_watchdog() {
  const RegisterValues& registers = context_.registers;
  const bool enabled = (registers[VNPU_WATCHDOG_CONTROL] & VNPU_WATCHDOG_CONTROL_ENABLED_MASK) != 0;
  const std::uint32_t microseconds = std::max(registers[VNPU_WATCHDOG_TIMEOUT_US], 1U);
  watchdog_cycle_ =
      enabled && !pin_asserted_ ? now() + context_.scheduler.cycles_in(microseconds) : kNever;
  wake();
}

std::uint32_t SystemControl::live_bits(const RegisterInfo& info) const {
  const Target& target = context_.target;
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
      return context_.number;
    case Register::id_clock_khz:
      return std::llround(context_.scheduler.hertz() / 1e3);
    case Register::system_reset_status:
      return bits_if(is_resetting(), VNPU_SYSTEM_RESET_STATUS_BUSY_MASK);
    case Register::watchdog_remaining_us: {
      const std::int64_t cycles = watchdog_cycle_ == kNever ? 0 : watchdog_cycle_ - now();
      return std::llround(static_cast<double>(cycles) * 1e6 / context_.scheduler.hertz());
    }
    default:
      return 0;
  }
}

void SystemControl::written(const RegisterInfo& info, std::uint32_t value) {
  // A request that is written again and again still applies on time.
  if (info.id == Register::system_power_request) {
    power_cycle_ = std::min(power_cycle_, now() + context_.scheduler.cycles_in(kPowerMicroseconds));
  } else if (info.id == Register::system_clock_request) {
    clock_cycle_ = std::min(clock_cycle_, now() + kClockCycles);
  } else if (info.id == Register::system_reset_request &&
             (value & VNPU_SYSTEM_RESET_REQUEST_CORE_MASK) != 0) {
    context_.registers[VNPU_SYSTEM_RESET_CAUSE] |= VNPU_SYSTEM_RESET_CAUSE_SOFTWARE_MASK;
    resetting_ = true;
    reset_end_cycle_ = now() + kResetCycles;
    outputs_.reset(ResetCause::software);
  } else if (info.id == Register::watchdog_control ||
             (info.id == Register::watchdog_kick &&
              (value & VNPU_WATCHDOG_KICK_RESTART_MASK) != 0)) {
    restart_watchdog();
  }
  wake();
}

}  // namespace vnpu::hw
