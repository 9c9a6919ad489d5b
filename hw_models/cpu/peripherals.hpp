#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <systemc>

#include "hw_models/tlm/register_device.hpp"

// The control CPU's own devices. spec/address_map.h has their registers.
namespace vnpu::hw {

/// It leaves the ending of the simulation to its owner.
class ExitRegister : public RegisterDevice {
 public:
  std::function<void(int32_t)> on_exit;

  explicit ExitRegister(const sc_core::sc_module_name& name) : RegisterDevice(name, false) {}

 private:
  [[nodiscard]] std::optional<uint32_t> read(uint64_t offset) const override;
  void write(uint64_t offset, uint32_t value) override;
};

/// The timer and the software interrupt of a CLINT. The count follows from the simulated time, so
/// only a match costs an event.
class MachineTimer : public RegisterDevice {
 public:
  sc_core::sc_out<bool> interrupt{"interrupt"};
  sc_core::sc_out<bool> software_interrupt{"software_interrupt"};
  /// Clears the comparison and the software interrupt. The count carries on.
  sc_core::sc_in<bool> reset{"reset"};

  explicit MachineTimer(const sc_core::sc_module_name& name);

  /// Whether its interrupt is still to come. A high half of all ones means never.
  [[nodiscard]] bool is_armed() const {
    return compare_ >> 32 != UINT32_MAX && compare_ > elapsed_ticks() + offset_;
  }

 private:
  [[nodiscard]] std::optional<uint32_t> read(uint64_t offset) const override;
  void write(uint64_t offset, uint32_t value) override;
  [[nodiscard]] uint64_t elapsed_ticks() const;
  void update_interrupt();

  sc_core::sc_time tick_;
  uint64_t offset_ = 0;  // of the count, from the elapsed ticks
  uint64_t compare_ = UINT64_MAX;
  bool software_is_pending_ = false;
  sc_core::sc_event update_;
};

}  // namespace vnpu::hw
