#pragma once

#include <cstdint>

#include "hw_models/common/peripheral.hpp"
#include "hw_models/interfaces/services.hpp"

// The `id`, `system` and `watchdog` register blocks: the source of a core's power, clocks and
// reset.

namespace vnpu::hw {

/// It always has its own power and clock, and only the pin and the watchdog reset it.
class SystemControl final : public Peripheral {
 public:
  static constexpr std::int64_t kPowerMicroseconds = 2;
  static constexpr std::int64_t kClockCycles = 64;
  static constexpr std::int64_t kResetCycles = 256;

  /// Active high.
  Input<bool> reset_pin{"reset_pin", [this](bool asserted) { set_reset_pin(asserted); }};
  /// A reset lasts until the core's last write has landed.
  sc_core::sc_port<WriteFenceInterface> write_fence{"write_fence"};

  Output<ResetCause> core_reset{"core_reset"};
  Output<bool> core_power{"core_power"};
  Output<bool> matrix_power{"matrix_power"};
  Output<bool> vector_power{"vector_power"};
  Output<bool> core_clock{"core_clock"};
  Output<bool> matrix_clock{"matrix_clock"};
  Output<bool> vector_clock{"vector_clock"};
  Output<bool> dma_clock{"dma_clock"};
  /// All of the above but the reset's cause, for the blocks that look beyond their own domain.
  Output<SystemState> state{"state"};

  SystemControl(const sc_core::sc_module_name& name, const BlockSetup& given);

  void trace_state(const Tracer& tracer) const override;

 private:
  void end_of_elaboration() override { boot(); }
  void step() override;
  [[nodiscard]] std::uint32_t live_bits(const RegisterInfo& info) const override;
  void written(const RegisterInfo& info, std::uint32_t value) override;

  /// Puts this block in its state at boot, which takes the power and the clocks from the others.
  void boot();
  void set_reset_pin(bool asserted);
  void reset_core(ResetCause cause);
  void reset_device(ResetCause cause);
  void apply_power();
  void apply_clocks();
  void drive_outputs();
  void restart_watchdog();

  std::int64_t power_cycle_ = kNever;  // when each request applies
  std::int64_t clock_cycle_ = kNever;
  std::int64_t reset_end_cycle_ = 0;
  std::int64_t watchdog_cycle_ = kNever;
  std::uint32_t ungated_clocks_ = 0;
  bool resetting_ = false;
  bool pin_asserted_ = false;
  SystemStatus reported_{.core = setup.core};
};

}  // namespace vnpu::hw
