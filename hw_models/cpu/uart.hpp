#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <systemc>

#include "hw_models/cpu/serial_input.hpp"
#include "hw_models/tlm/optional_port.hpp"
#include "hw_models/tlm/register_device.hpp"

// The control CPU's UART. spec/address_map.h has its registers.
namespace vnpu::hw {

/// A 16550 on a perfect line: characters take no time whatever the divisor, so it is always ready
/// to send, and there are no errors or overruns.
class Uart : public RegisterDevice {
 public:
  OptionalPort<sc_core::sc_signal_inout_if<bool>> interrupt{"interrupt"};
  OptionalPort<sc_core::sc_signal_in_if<bool>> reset{"reset"};

  std::function<void(char)> on_character;
  /// If there is one, it must outlive the simulation.
  SerialInput* input = nullptr;

  explicit Uart(const sc_core::sc_module_name& name);

  /// Whether a character may yet come, and none is waiting.
  [[nodiscard]] bool awaits_input() const {
    return input != nullptr && input->is_open() && !next();
  }

 private:
  struct Settings {
    uint8_t divisor_low = 0;
    uint8_t divisor_high = 0;
    uint8_t interrupt_enable = 0;
    uint8_t line_control = 0;
    uint8_t modem_control = 0;
    uint8_t scratch = 0;
    bool has_fifos = false;
    bool has_emptied = false;  // the transmitter, since that was last reported
    std::deque<uint8_t> looped_back;
  };

  [[nodiscard]] std::optional<uint32_t> read(uint64_t offset) const override;
  void was_read(uint64_t offset) override;
  void write(uint64_t offset, uint32_t value) override;
  void start_of_simulation() override;

  [[nodiscard]] bool shows_divisor() const;
  [[nodiscard]] bool loops_back() const;
  [[nodiscard]] std::optional<uint8_t> next() const;
  [[nodiscard]] uint32_t interrupt_cause() const;
  void transmit(uint8_t byte);
  void poll(bool is_patient);
  void listen();
  void update();

  Settings settings_;
  sc_core::sc_event changed_;
  sc_core::sc_event listening_due_;
};

}  // namespace vnpu::hw
