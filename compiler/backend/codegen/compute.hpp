// The commands that compute one tile.
#pragma once

#include <functional>

#include "compiler/backend/codegen/tile.hpp"
#include "compiler/backend/scheduling/schedule.hpp"

namespace vnpu::compiler {

void emit_matrix_tile(StreamBuilder& stream, const Kernel& kernel, const MatrixWork& work,
                      const Tiling& tiling, const TileState& tile);

/// A vector stream's address and strides have 32 bits, and run on through padding as if it were in
/// VTCM. They fit if a tile spans no more padding than this.
inline constexpr std::int64_t kMostPaddingBytes = std::int64_t{1} << 29;

/// Gives the value of a step, where that may depend on the tile.
using StepValues = std::function<Operand(const VectorOp&)>;

/// Stages a program whose loads, stores and insides have their guards as `immediate`.
void emit_vector_steps(StreamBuilder& stream, const std::vector<VectorOp>& ops,
                       const StepValues& values = {});
/// Stages the kernel's vector program, once for all its tiles. Throws InputError if it is beyond
/// the hardware's limits.
void emit_vector_program(StreamBuilder& stream, const Kernel& kernel, const VectorWork& work,
                         const Tiling& tiling, const StepValues& values = {});
void emit_vector_tile(StreamBuilder& stream, const Kernel& kernel, const VectorWork& work,
                      const ScheduledKernel& scheduled, const TileState& tile);

}  // namespace vnpu::compiler
