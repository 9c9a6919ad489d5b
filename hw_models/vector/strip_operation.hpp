// Chooses the strip kernels that make up one primitive.
#pragma once

#include "hw_models/vector/strip_kernels.hpp"

namespace vnpu::hw {

/// f16 and bf16 are computed in f32, which has enough bits that the second rounding is harmless.
struct StripOperation {
  StripKernel kernel = nullptr;
  StripKernel widen = nullptr;         // if set, applied to `a` and `b` first
  StripKernel narrow = nullptr;        // if set, applied to the result
  DataType rounds_to = DataType::f32;  // or the 16-bit type to which it rounds f32 values

  [[nodiscard]] bool is_one_kernel() const {
    return widen == nullptr && narrow == nullptr && rounds_to == DataType::f32;
  }
};

/// Whether a primitive hands on the bits of a float as they are, even those of a NaN.
bool moves_bits(Primitive primitive);

/// For an elementwise primitive, or for what a reduction repeats. multiply_add has one only in f32.
StripOperation arithmetic_operation(Primitive primitive, DataType type);

StripOperation conversion_operation(DataType from, DataType to);

}  // namespace vnpu::hw
