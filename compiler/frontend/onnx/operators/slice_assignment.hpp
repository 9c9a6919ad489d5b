#pragma once

#include <optional>

#include "compiler/frontend/onnx/operator.hpp"

// A fast path for a ScatterND that assigns to a slice, which is how exporters write
// `x[:, 2:5] = y`.

namespace vnpu::compiler {

/// Applies if the indices are constant and list, in order, every combination of some positions on
/// each axis. The scatter then costs one pass. Returns nothing for any other ScatterND.
std::optional<TensorId> assign_slices(OnnxNode& node);

}  // namespace vnpu::compiler
