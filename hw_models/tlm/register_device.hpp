// The bus side of a simple device of 32-bit registers.
#pragma once

#include <tlm_utils/simple_target_socket.h>

#include <cstdint>
#include <optional>
#include <systemc>

namespace vnpu::hw {

/// An access of another width, or to no register, is a bus error. A debugger may read any bytes,
/// and write none. An access waits out the delay that is annotated on it, so that it takes effect
/// at its initiator's local time.
class RegisterDevice : public sc_core::sc_module {
 public:
  tlm_utils::simple_target_socket_optional<RegisterDevice> socket{"socket"};

 protected:
  /// With `allows_bytes`, the lowest byte of a register may be accessed alone.
  RegisterDevice(const sc_core::sc_module_name& name, bool allows_bytes);

  /// Without side effects. Nothing if no register is at `offset`.
  [[nodiscard]] virtual std::optional<uint32_t> read(uint64_t offset) const = 0;
  /// For the side effects of a read, after it.
  virtual void was_read(uint64_t /*offset*/) {}
  /// Only to a register that can be read.
  virtual void write(uint64_t offset, uint32_t value) = 0;

 private:
  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  unsigned transport_dbg(tlm::tlm_generic_payload& payload);

  bool allows_bytes_;
};

}  // namespace vnpu::hw
