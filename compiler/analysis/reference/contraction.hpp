#pragma once

#include <cstdint>

#include "compiler/ir/graph/graph.hpp"

// The matrix product behind all of the reference interpreter's products.

namespace vnpu::compiler::reference {

/// Sums of so many products are taken in f32, in order, and those sums are added up in double.
inline constexpr std::int64_t kChunkDepth = 256;

/// A matrix whose element [k][column] is at depth_offsets[k] + column_offsets[column]. That
/// describes a dense matrix, and also the windows of a padded image.
struct Layout {
  Shape depth_offsets;
  Shape column_offsets;
};

/// Adds left [rows, depth] x right to sums [rows, columns].
void contract(const float* left, std::int64_t rows, const float* right, const Layout& layout,
              double* sums);

}  // namespace vnpu::compiler::reference
