#pragma once

#include <cstdint>
#include <optional>

// Where the UART's input comes from.

namespace vnpu::hw {

/// The far end of a UART's receive line. It holds each byte until that is taken, so none is lost.
class SerialInput {
 public:
  /// A patient poll may wait this long on the host, and comes once in this much simulated time.
  static constexpr int kPatienceMs = 1;

  virtual ~SerialInput() = default;

  /// Looks for new bytes. The others answer from what the polls have found.
  virtual void poll(bool is_patient) = 0;
  [[nodiscard]] virtual std::optional<uint8_t> peek() const = 0;
  virtual void take() = 0;
  /// Whether more may come.
  [[nodiscard]] virtual bool is_open() const = 0;
};

}  // namespace vnpu::hw
