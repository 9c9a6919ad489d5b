#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "spec/commands/encoding.hpp"
#include "spec/registers/vnpu_registers.h"

// Finds where rounding to a 16-bit float made a finite value infinite, for the units' sticky flags.

namespace vnpu::hw {

/// Bits of the register matrix.overflow, which those of vector.overflow repeat.
using OverflowBits = std::uint32_t;

constexpr bool is_half(DataType type) { return type == DataType::f16 || type == DataType::bf16; }

/// Whether any of `count` elements of f16 or bf16 is infinite.
inline bool has_infinity(DataType type, const void* halves, std::int64_t count) {
  constexpr std::int64_t kBlock = 32;  // at -O2, only a loop of fixed length is vectorised
  const std::uint16_t infinity = type == DataType::f16 ? 0x7C00 : 0x7F80;
  const auto any_among = [&](std::int64_t first, std::int64_t length) {
    std::uint16_t found = 0;
    for (std::int64_t i = 0; i < length; ++i) {
      std::uint16_t bits = 0;
      std::memcpy(&bits, static_cast<const std::uint8_t*>(halves) + ((first + i) * sizeof bits),
                  sizeof bits);
      found |= static_cast<std::uint16_t>(bits & 0x7FFF) == infinity ? 0xFFFF : 0;
    }
    return found != 0;
  };
  for (; count >= kBlock; count -= kBlock) {
    if (any_among(count - kBlock, kBlock)) {
      return true;
    }
  }
  return any_among(0, count);
}

/// The flags that rounding `count` f32 values to f16 or bf16 sets.
inline OverflowBits overflow_of(DataType type, const float* values, std::int64_t count) {
  // Half way from the largest finite value to the next power of two.
  const float least = type == DataType::f16 ? 65520.0F : 0x1.ffp127F;
  OverflowBits bits = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    if (std::isfinite(values[i]) && std::fabs(values[i]) >= least) {
      bits |=
          values[i] > 0 ? VNPU_MATRIX_OVERFLOW_POSITIVE_MASK : VNPU_MATRIX_OVERFLOW_NEGATIVE_MASK;
    }
  }
  return bits;
}

}  // namespace vnpu::hw
