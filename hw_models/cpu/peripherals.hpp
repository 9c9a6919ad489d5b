#pragma once

#include <tlm_utils/passthrough_target_socket.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <systemc>

// The control CPU's own devices. spec/address_map.h has their registers.
namespace vnpu::hw {

/// A device of 32-bit registers whose reads have no side effects. An access of another width, or
/// to no register, is a bus error. A debugger may read any bytes, and write none.
class CpuDevice : public sc_core::sc_module {
 public:
  tlm_utils::passthrough_target_socket<CpuDevice> socket{"socket"};

 protected:
  /// With `allows_bytes`, the lowest byte of a register may be accessed alone.
  CpuDevice(const sc_core::sc_module_name& name, bool allows_bytes);

  [[nodiscard]] virtual std::optional<uint32_t> read(uint64_t offset) const = 0;
  /// Only to a register that can be read.
  virtual void write(uint64_t offset, uint32_t value) = 0;

 private:
  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  unsigned transport_dbg(tlm::tlm_generic_payload& payload);

  bool allows_bytes_;
};

/// Transmits at once, so it is always ready. The 16550's other registers read as zero.
class Uart : public CpuDevice {
 public:
  std::function<void(char)> on_character;

  explicit Uart(const sc_core::sc_module_name& name) : CpuDevice(name, true) {}

 private:
  [[nodiscard]] std::optional<uint32_t> read(uint64_t offset) const override;
  void write(uint64_t offset, uint32_t value) override;
};

/// It leaves the ending of the simulation to its owner.
class ExitRegister : public CpuDevice {
 public:
  std::function<void(int32_t)> on_exit;

  explicit ExitRegister(const sc_core::sc_module_name& name) : CpuDevice(name, false) {}

 private:
  [[nodiscard]] std::optional<uint32_t> read(uint64_t offset) const override;
  void write(uint64_t offset, uint32_t value) override;
};

/// The count follows from the simulated time, so only a match costs an event.
class MachineTimer : public CpuDevice {
 public:
  sc_core::sc_out<bool> interrupt{"interrupt"};
  /// Clears the comparison. The count carries on.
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
  sc_core::sc_event update_;
};

}  // namespace vnpu::hw
