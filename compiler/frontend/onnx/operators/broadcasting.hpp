#pragma once

#include <algorithm>

#include "compiler/frontend/onnx/operator.hpp"

// The explicit broadcasting of binary operators before opset 7.

namespace vnpu::compiler {

inline constexpr const char* kOldBroadcast = "axis";

/// Before opset 7, `axis` says where the second operand's axes line up with the first's.
inline TensorId second_operand(const OnnxNode& node) {
  const TensorId right = node.input(1);
  if (!node.has("axis")) {
    return right;
  }
  const std::int64_t rank = node.build.rank(node.input(0));
  const std::int64_t axes = rank - normalise_axis(node.integer("axis"), rank);
  Shape shape = node.build.shape(right);
  shape.resize(std::max(axes, std::ssize(shape)), 1);
  return node.build.reshape(right, shape);
}

}  // namespace vnpu::compiler
