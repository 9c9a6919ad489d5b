#pragma once

#include "compiler/onnx/operator.hpp"

namespace vnpu::compiler {

/// The positions `indices` of an axis, as a slice for each run of evenly spaced ones.
TensorId take_positions(OnnxNode& node, TensorId input, std::int64_t axis, const Shape& indices);

}  // namespace vnpu::compiler
