#pragma once

#include <deque>
#include <systemc>
#include <vector>

#include "hw_models/common/block.hpp"
#include "hw_models/tlm/optional_port.hpp"

// Joins the NPU's own signal ports to the wires of its cores.

namespace vnpu::hw {

class Pins final : public sc_core::sc_module {
 public:
  sc_core::sc_out<bool> interrupt{"interrupt"};
  OptionalPort<sc_core::sc_signal_in_if<bool>> reset{"reset"};
  OptionalPort<sc_core::sc_signal_in_if<double>> clock_hz{"clock_hz"};
  OptionalPort<sc_core::sc_signal_inout_if<bool>> watchdog_reset{"watchdog_reset"};

  sc_core::sc_port<Clock> clock{"clock"};
  Output<bool> reset_level{"reset_level"};
  /// From the first core: the watchdogs of the others reset only themselves, not the platform.
  Input<ResetCause> first_core_reset;
  /// Of all cores. It reports them through SystemC.
  Input<DeviceError> errors;

  /// One for each core. They must outlive it.
  Pins(const sc_core::sc_module_name& name, const std::vector<BlockSetup>& setups);

  [[nodiscard]] Input<InterruptLines>& lines_of(int core) { return lines_.at(core); }

 private:
  void merge_lines(const BlockSetup& changed);
  void pulse_if_watchdog(ResetCause cause);
  void report(const char* type, const std::string& text) const;

  void drive_outputs();
  void follow_reset();
  void follow_clock();

  std::deque<Input<InterruptLines>> lines_;
  InterruptLines merged_;
  sc_core::sc_event outputs_changed_{"outputs_changed"};
  sc_core::sc_time watchdog_pulse_end_;
};

}  // namespace vnpu::hw
