#pragma once

#include <cstdint>
#include <functional>

#include "hw_models/common/context.hpp"
#include "hw_models/common/device_bus.hpp"

namespace vnpu::hw {

/// The id, system and watchdog register blocks.
class SystemControl : public Block, public Peripheral {
 public:
  static constexpr std::int64_t kPowerMicroseconds = 2;
  static constexpr std::int64_t kClockCycles = 64;
  static constexpr std::int64_t kResetCycles = 256;

  /// What it drives in the rest of the core.
  struct Outputs {
    std::function<void(ResetCause)> reset;
    std::function<void(std::uint32_t clock_status)> set_clocks;
  };

  SystemControl(CoreContext& context, DeviceBus& bus, Outputs outputs);

  /// Puts the whole device in its state at boot.
  void boot();
  void set_reset_pin(bool asserted);

  [[nodiscard]] bool is_resetting() const { return pin_asserted_ || resetting_; }
  [[nodiscard]] bool is_held_in_reset() const { return pin_asserted_; }

  [[nodiscard]] std::uint32_t live_bits(const RegisterInfo& info) const override;
  void written(const RegisterInfo& info, std::uint32_t value) override;

 private:
  void step() override;
  void apply_power();
  void apply_clocks();
  void restart_watchdog();
  void reset_device(ResetCause cause);

  CoreContext& context_;
  DeviceBus& bus_;
  Outputs outputs_;
  std::int64_t power_cycle_ = kNever;  // when each request applies
  std::int64_t clock_cycle_ = kNever;
  std::int64_t reset_end_cycle_ = 0;
  std::int64_t watchdog_cycle_ = kNever;
  std::uint32_t ungated_clocks_ = 0;
  bool resetting_ = false;
  bool pin_asserted_ = false;
};

}  // namespace vnpu::hw
