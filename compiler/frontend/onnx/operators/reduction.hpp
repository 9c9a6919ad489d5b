#pragma once

#include "compiler/frontend/onnx/operator.hpp"

// Builds reductions and Softmax, for the operators that need them.

namespace vnpu::compiler {

/// A reduction from and to `type`, carried out in a type that is wide enough.
Reduction widened_reduction(Reducer reducer, DataType type);

/// Keeps the reduced axes, with extent 1.
TensorId reduce_axes(GraphBuilder& build, Reducer reducer, TensorId input, const Shape& axes);

/// The shape and axis for Softmax and related operators. Before opset 13, the axis and all later
/// axes are flattened into one.
std::pair<Shape, std::int64_t> softmax_rows(const OnnxNode& node);

TensorId softmax_along(GraphBuilder& build, TensorId input, std::int64_t axis, bool logarithm);

/// The square root of an i64 or u64, rounded down and exact.
Formula whole_square_root(Formula value);

/// first, first + 1, ..., rank - 1
Shape axes_from(std::int64_t first, std::int64_t rank);

}  // namespace vnpu::compiler
