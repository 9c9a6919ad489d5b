// The operand formats of matrix.multiply. Packed weights are bytes of shape
// [batch..., panel, kernel row, kernel column, strip, the bytes of a strip]. Several taps in depth
// are an axis before the panels, whose stride is a tap's strips.
#pragma once

#include <algorithm>

#include "compiler/backend/lowering/context.hpp"
#include "spec/commands/weight_coding.hpp"

namespace vnpu::compiler {

/// Channels in a line of plain weights.
constexpr std::int64_t channels_per_line(DataType type) {
  return kWeightGroupBytes / size_of(type);
}

/// Output positions that the array takes at a time.
constexpr std::int64_t block_positions(const MatrixTarget& matrix, DataType type) {
  return std::max<std::int64_t>(matrix.block_bytes / kPanelColumns / size_of(type), 1);
}

/// Packed weights, and how to read them.
struct PackedWeights {
  View view;
  WeightCoding coding;
};

/// How a convolution's filters are arranged as columns. The weights that fill the rest are zeros.
struct FilterPacking {
  std::int64_t groups = 1;
  std::int64_t merged = 1;  // so many consecutive groups become one
  std::int64_t pixels = 1;  // the columns repeat for so many output pixels; see pixel_folding.hpp
  WindowAxis window{};      // along the row of those pixels; its dilation becomes taps of zeros
};

/// Packs the constant weights [M, C / groups, kernel...] of a convolution, with one batch axis.
/// `stage` has a value for each packed column.
PackedWeights pack_convolution_weights(LoweringContext& context, const Node& node,
                                       const ProductStage& stage, const FilterPacking& packing);

/// Packs `weights` [batch..., K, N] for a matrix product: now if constant, else with a kernel.
PackedWeights pack_matrix(LoweringContext& context, const Node& node, TensorId weights);

/// The parameter records of `groups` equal runs of columns: [group, panel, the bytes of a record].
View pack_parameters(LoweringContext& context, const ProductStage& stage, std::int64_t groups);

}  // namespace vnpu::compiler
