#pragma once

#include "compiler/onnx/operator.hpp"

namespace vnpu::compiler {

/// A reduction from and to `type`, carried out in a type that is wide enough.
Reduction widened_reduction(Reducer reducer, DataType type);

/// The reduced axes stay, with extent 1.
TensorId reduce_axes(GraphBuilder& build, Reducer reducer, TensorId input, const Shape& axes);

/// first, first + 1, ..., rank - 1
Shape axes_from(std::int64_t first, std::int64_t rank);

}  // namespace vnpu::compiler
