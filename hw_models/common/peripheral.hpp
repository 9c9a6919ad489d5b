#pragma once

#include <array>
#include <cstdint>

#include "spec/registers/register_table.hpp"
#include "spec/registers/vnpu_registers.h"

namespace vnpu::hw {

inline constexpr std::uint32_t kRegisterBytes = 4;

/// The bits that registers hold, by offset.
class RegisterValues {
 public:
  std::uint32_t& operator[](std::uint32_t offset) { return words_[offset / kRegisterBytes]; }
  std::uint32_t operator[](std::uint32_t offset) const { return words_[offset / kRegisterBytes]; }

  /// A `low` register with the `high` one that follows it.
  [[nodiscard]] std::uint64_t pair(std::uint32_t low) const {
    return (*this)[low] | (std::uint64_t{(*this)[low + kRegisterBytes]} << 32);
  }
  void set_pair(std::uint32_t low, std::uint64_t value) {
    (*this)[low] = static_cast<std::uint32_t>(value);
    (*this)[low + kRegisterBytes] = static_cast<std::uint32_t>(value >> 32);
  }

 private:
  std::array<std::uint32_t, VNPU_REGISTER_WINDOW_BYTES / kRegisterBytes> words_{};
};

/// The behaviour behind a block of registers. Storage and access rules come from the table.
class Peripheral {
 public:
  virtual ~Peripheral() = default;

  /// Bits that are worked out when they are read, beside those that are stored.
  [[nodiscard]] virtual std::uint32_t live_bits(const RegisterInfo& /*info*/) const { return 0; }
  /// Whether a write must be ignored, because the engine that it configures is busy.
  [[nodiscard]] virtual bool is_locked(const RegisterInfo& /*info*/) const { return false; }
  /// After the stored bits have changed.
  virtual void written(const RegisterInfo& /*info*/, std::uint32_t /*value*/) {}
};

constexpr std::uint32_t bits_if(bool condition, std::uint32_t mask) { return condition ? mask : 0; }

}  // namespace vnpu::hw
