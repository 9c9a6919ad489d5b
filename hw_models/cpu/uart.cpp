#include "hw_models/cpu/uart.hpp"

#include "spec/address_map.h"

namespace vnpu::hw {
namespace {

constexpr size_t kUartFifoBytes = 16;

// Of VNPU_UART_INTERRUPT_ID.
constexpr uint32_t kNoUartInterrupt = 0x01;
constexpr uint32_t kTransmitterEmpty = 0x02;
constexpr uint32_t kDataReceived = 0x04;
constexpr uint32_t kFifosAreOn = 0xc0;

// Of VNPU_UART_FIFO_CONTROL.
constexpr uint32_t kEnableFifos = 0x01;
constexpr uint32_t kClearReceiver = 0x02;

constexpr uint32_t kLoopback = 0x10;      // of VNPU_UART_MODEM_CONTROL
constexpr uint32_t kModemIsReady = 0xb0;  // carrier, data set ready, clear to send

/// DTR, RTS, OUT1 and OUT2 come back as DSR, CTS, RI and DCD.
uint32_t looped_modem_status(uint32_t control) {
  return ((control & 0x1) << 5) | ((control & 0x2) << 3) | ((control & 0xc) << 4);
}

}  // namespace

Uart::Uart(const sc_core::sc_module_name& name) : RegisterDevice(name, true) {
  SC_HAS_PROCESS(Uart);
  SC_METHOD(update);
  sensitive << changed_ << reset;
  SC_METHOD(listen);
  sensitive << listening_due_;
  dont_initialize();
}

void Uart::start_of_simulation() {
  if (input != nullptr) {
    input->poll(false);
  }
}

bool Uart::shows_divisor() const {
  return (settings_.line_control & VNPU_UART_LINE_CONTROL_DIVISOR) != 0;
}

bool Uart::loops_back() const { return (settings_.modem_control & kLoopback) != 0; }

std::optional<uint8_t> Uart::next() const {
  if (!settings_.looped_back.empty()) {
    return settings_.looped_back.front();
  }
  return input != nullptr && !loops_back() ? input->peek() : std::nullopt;
}

uint32_t Uart::interrupt_cause() const {
  if ((settings_.interrupt_enable & VNPU_UART_INTERRUPT_ENABLE_RECEIVED) != 0 && next()) {
    return kDataReceived;
  }
  const bool wants_empty = (settings_.interrupt_enable & VNPU_UART_INTERRUPT_ENABLE_EMPTY) != 0;
  return wants_empty && settings_.has_emptied ? kTransmitterEmpty : kNoUartInterrupt;
}

std::optional<uint32_t> Uart::read(uint64_t offset) const {
  switch (offset) {
    case VNPU_UART_DATA:
      return shows_divisor() ? settings_.divisor_low : next().value_or(0);
    case VNPU_UART_INTERRUPT_ENABLE:
      return shows_divisor() ? settings_.divisor_high : settings_.interrupt_enable;
    case VNPU_UART_INTERRUPT_ID:
      return interrupt_cause() | (settings_.has_fifos ? kFifosAreOn : 0);
    case VNPU_UART_LINE_CONTROL:
      return settings_.line_control;
    case VNPU_UART_MODEM_CONTROL:
      return settings_.modem_control;
    case VNPU_UART_STATUS:
      return VNPU_UART_STATUS_READY | (next() ? VNPU_UART_STATUS_RECEIVED : 0);
    case VNPU_UART_MODEM_STATUS:
      return loops_back() ? looped_modem_status(settings_.modem_control) : kModemIsReady;
    case VNPU_UART_SCRATCH:
      return settings_.scratch;
    default:
      return std::nullopt;
  }
}

void Uart::was_read(uint64_t offset) {
  if (offset == VNPU_UART_INTERRUPT_ID && interrupt_cause() == kTransmitterEmpty) {
    settings_.has_emptied = false;
  } else if (offset == VNPU_UART_DATA && !shows_divisor() && !settings_.looped_back.empty()) {
    settings_.looped_back.pop_front();
  } else if (offset == VNPU_UART_DATA && !shows_divisor() && next()) {
    input->take();
  }
  poll(false);
}

void Uart::write(uint64_t offset, uint32_t value) {
  const auto byte = static_cast<uint8_t>(value);
  if (offset <= VNPU_UART_INTERRUPT_ENABLE && shows_divisor()) {
    (offset == VNPU_UART_DATA ? settings_.divisor_low : settings_.divisor_high) = byte;
  } else if (offset == VNPU_UART_DATA) {
    transmit(byte);
  } else if (offset == VNPU_UART_INTERRUPT_ENABLE) {
    settings_.has_emptied |=
        (byte & ~settings_.interrupt_enable & VNPU_UART_INTERRUPT_ENABLE_EMPTY) != 0;
    settings_.interrupt_enable = byte & 0x0f;
  } else if (offset == VNPU_UART_FIFO_CONTROL) {
    const bool has_fifos = (byte & kEnableFifos) != 0;
    if (has_fifos != settings_.has_fifos || (byte & kClearReceiver) != 0) {
      settings_.looped_back.clear();
    }
    settings_.has_fifos = has_fifos;
  } else if (offset == VNPU_UART_LINE_CONTROL) {
    settings_.line_control = byte;
  } else if (offset == VNPU_UART_MODEM_CONTROL) {
    settings_.modem_control = byte & 0x1f;
  } else if (offset == VNPU_UART_SCRATCH) {
    settings_.scratch = byte;
  }
  changed_.notify(sc_core::SC_ZERO_TIME);
}

void Uart::transmit(uint8_t byte) {
  settings_.has_emptied = true;
  if (loops_back()) {
    if (settings_.looped_back.size() < (settings_.has_fifos ? kUartFifoBytes : 1)) {
      settings_.looped_back.push_back(byte);
    }
  } else if (on_character) {
    on_character(static_cast<char>(byte));
  }
}

void Uart::poll(bool is_patient) {
  if (awaits_input()) {
    input->poll(is_patient);
  }
  changed_.notify(sc_core::SC_ZERO_TIME);
}

void Uart::listen() { poll(true); }

void Uart::update() {
  if (reset.size() > 0 && reset->read()) {
    settings_ = {};
  }
  if (interrupt.size() > 0) {
    interrupt->write(interrupt_cause() != kNoUartInterrupt);
  }
  if ((settings_.interrupt_enable & VNPU_UART_INTERRUPT_ENABLE_RECEIVED) != 0 && awaits_input()) {
    listening_due_.notify(SerialInput::kPatienceMs, sc_core::SC_MS);
  }
}

}  // namespace vnpu::hw
