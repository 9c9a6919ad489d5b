#pragma once

#include <vector>

#include "compiler/ir/graph/graph.hpp"

// The values that a tensor's bytes hold: how large they are, and how finely they are spaced.

namespace vnpu::compiler {

inline constexpr float kF32Unit = 0x1p-23F;

std::vector<float> values_in(const Tensor& tensor, const Bytes& bytes);

/// The root mean square of the finite values, but for those that look like an attention mask.
float typical_size(const std::vector<float>& values);

/// The largest relative distance between neighbouring values; 0 for integers.
float last_place(DataType type);

}  // namespace vnpu::compiler
