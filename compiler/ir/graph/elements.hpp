#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compiler/ir/graph/graph.hpp"

// Converts between stored elements and numbers, by the rules of the `convert` primitive.

namespace vnpu::compiler {

/// The largest finite value of f16 or bf16.
constexpr float largest_finite(DataType type) {
  return type == DataType::f16 ? 65504.0F : 0x1.fep127F;
}

/// Elements of any type as f32.
void load_reals(DataType type, const std::uint8_t* bytes, std::span<float> values);
/// Floats round to nearest even; integers round toward zero and saturate.
void store_reals(DataType type, std::span<const float> values, std::uint8_t* bytes);

/// Elements of an integer type or mask; those of u64 and of float types give their bits.
void load_integers(DataType type, const std::uint8_t* bytes, std::span<std::int64_t> values);
/// Stores the low bits of each value. A mask is 1 if the value is not 0.
void store_integers(DataType type, std::span<const std::int64_t> values, std::uint8_t* bytes);

/// The elements of a tensor. For an absent constant these allocate stand-in values, all ones
/// (reals) or all zeros (integers), so use them only on constants that are present or small.
std::vector<float> reals_of(const Tensor& tensor);
std::vector<std::int64_t> integers_of(const Tensor& tensor);

Tensor make_constant(DataType type, Shape shape, Bytes bytes);
Tensor constant_from_reals(DataType type, Shape shape, const std::vector<float>& values);
Tensor constant_from_integers(DataType type, Shape shape, const std::vector<std::int64_t>& values);

}  // namespace vnpu::compiler
