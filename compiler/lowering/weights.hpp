#pragma once

#include <algorithm>

#include "compiler/lowering/context.hpp"

// The operand formats of matrix.multiply. Packed weights are bytes of shape
// [batch..., panel, kernel row, kernel column, line, the bytes of a line].

namespace vnpu::compiler {

/// Channels in a line of packed weights.
constexpr std::int64_t channels_per_line(DataType type) {
  return kWeightGroupBytes / size_of(type);
}

/// Output positions that the array takes at a time.
constexpr std::int64_t block_positions(const MatrixTarget& matrix, DataType type) {
  return std::max<std::int64_t>(matrix.block_bytes / kPanelColumns / size_of(type), 1);
}

/// Packs constant weights [M, C / groups, kH, kW], with one batch axis. Each `merged` consecutive
/// groups become one, whose weights between different groups have no effect.
View pack_convolution_weights(LoweringContext& context, const Tensor& weights, std::int64_t groups,
                              std::int64_t merged, const ProductStage& stage);

/// Packs b [batch..., K, N]: now if it is a constant, else with a kernel.
View pack_matrix(LoweringContext& context, TensorId b);

/// The parameter records of `groups` equal runs of columns: [group, panel, the bytes of a record].
View pack_parameters(LoweringContext& context, const ProductStage& stage, std::int64_t groups);

}  // namespace vnpu::compiler
