// Interpolation as a Gather of the input positions around each point, its taps, and a weighted sum.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/frontend/onnx/graph_builder.hpp"

namespace vnpu::compiler {

/// The taps along one spatial axis. Both tensors broadcast to [batch, taps, points...].
struct AxisTaps {
  TensorId positions = 0;  // i32, inside the axis
  TensorId weights = 0;    // f32
};

struct GatheredTaps {
  TensorId values = 0;   // [batch, channels, taps, points]
  TensorId weights = 0;  // [batch, 1, taps, points]
};

/// Every combination of one tap on each spatial axis of `image`, by one pass over the image.
GatheredTaps gather_taps(GraphBuilder& build, TensorId image, const std::vector<AxisTaps>& axes);

/// value x weight, but 0 for a weight of 0, so that an infinity reaches only its own neighbours.
Formula weighted_tap(Formula value, Formula weight);

/// The sum of the products of `operands`, which are a value and then its weight, in one Map.
TensorId weighted_pairs(GraphBuilder& build, const std::vector<TensorId>& operands,
                        bool has_zero_weights);

/// Sums over `axis`, which keeps an extent of 1. `weights` has the rank of `values`.
TensorId weighted_sum(GraphBuilder& build, TensorId values, TensorId weights, std::int64_t axis,
                      bool has_zero_weights);

/// Keeps coordinates in f32 at any precision, with the elementwise steps that lead to them.
TensorId wide_coordinates(GraphBuilder& build, TensorId coordinates);

}  // namespace vnpu::compiler
