// Computes one axis of a Resize from its samples.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/frontend/onnx/operator.hpp"
#include "compiler/frontend/onnx/operators/sampling.hpp"

namespace vnpu::compiler {

using Samples = std::vector<Sample>;

/// Takes the cheapest form that the samples allow: a selection, or a weighted sum of shifted views,
/// of single positions or of gathered taps. No form multiplies an input by a weight of 0, which
/// would spread an infinity beyond its neighbours.
TensorId resample(OnnxNode& node, TensorId input, std::int64_t axis, const Samples& samples);

}  // namespace vnpu::compiler
