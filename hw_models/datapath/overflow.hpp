#pragma once

#include <cmath>
#include <cstdint>

#include "spec/data_type.hpp"
#include "spec/registers/vnpu_registers.h"

// Finds where rounding to a 16-bit float made a finite value infinite, for the units' sticky flags.

namespace vnpu::hw {

/// Bits of the register matrix.overflow, which those of vector.overflow repeat.
using OverflowBits = std::uint32_t;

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
