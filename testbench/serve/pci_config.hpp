// The configuration space of the NPU's PCI function: a type 0 header and an MSI capability.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace vnpu::testbench {

/// The memory write that signals an interrupt.
struct MsiWrite {
  std::uint64_t address = 0;
  std::uint32_t data = 0;
};

class PciConfig {
 public:
  static constexpr std::uint32_t kBytes = 256;

  /// In its reset state.
  explicit PciConfig(bool has_alarm_bar);

  [[nodiscard]] static bool holds(std::uint64_t offset, std::uint64_t bytes) {
    return bytes != 0 && offset < kBytes && bytes <= kBytes - offset;
  }

  /// Up to four bytes, which the space must hold.
  [[nodiscard]] std::uint32_t read(std::uint32_t offset, std::uint32_t bytes) const;
  void write(std::uint32_t offset, std::uint32_t bytes, std::uint32_t value);

  /// The device's interrupt line, for the status register.
  void set_interrupt_pending(bool pending);

  [[nodiscard]] std::uint64_t bar_address(int bar) const;
  [[nodiscard]] bool is_bus_master() const;
  /// Whether the line is high and may drive INTx.
  [[nodiscard]] bool asserts_intx() const;
  /// Nothing unless MSI is enabled, and the function may write.
  [[nodiscard]] std::optional<MsiWrite> msi() const;

 private:
  void define(std::uint32_t offset, std::uint32_t bytes, std::uint32_t value,
              std::uint32_t writable_bits = 0);
  [[nodiscard]] bool has_msi_enabled() const;

  std::array<std::uint8_t, kBytes> bytes_{};
  std::array<std::uint8_t, kBytes> writable_bits_{};
};

}  // namespace vnpu::testbench
