#pragma once

#include "compiler/cost/kernels/tile_costs.hpp"
#include "compiler/ir/kernels/tiling.hpp"

// How the costs of a kernel's commands add up, well enough to rank its tilings. Times are in core
// cycles.

namespace vnpu::compiler {

/// What a tiling or a plan is penalised for each busy cycle of the matrix unit, beside its latency.
/// Without it, a product that hides behind other work is cut finer until it is mostly overhead.
inline constexpr double kMatrixCyclePenalty = 0.25;

/// What the sequencer takes to issue the commands of one tile.
inline constexpr double kSequencerCyclesPerTile = 64;
/// The same for a step of a product that keeps partial sums: a matrix command, and the vector
/// program that adds its result.
inline constexpr double kSequencerCyclesPerStep = 100;

/// For choices that are made before there is a kernel: `commands` such products, and the time that
/// `weight_bytes` take at the peak of DDR.
double product_cycles(const command::MatrixMultiply& multiply, std::int64_t commands,
                      std::int64_t weight_bytes, const Target& target);

/// The quickest mapping of a vector kernel's tile; a matrix kernel gets the default.
VectorMapping map_to_vector_units(TileCosts& costs, const Tiling& tiling);

/// The cycles of a matrix or vector kernel that runs in one piece on resident operands.
double resident_cycles(const Kernel& kernel, const CostModel& model);
/// The part of those cycles that a much smaller piece would take too.
double command_overhead_cycles(const Kernel& kernel, const CostModel& model);

/// The least staging space in which the tiling leaves its neighbours room to fetch ahead.
inline std::int64_t uncrowded_bytes(const Tiling& tiling) { return 2 * tiling.staging_bytes(); }

/// `budget_bytes` is the staging space that it shares with its neighbours. All that counts is
/// whether it reaches uncrowded_bytes.
double kernel_cycles(TileCosts& costs, const Tiling& tiling, std::int64_t budget_bytes);
/// The same, if the arithmetic of a tile takes `tile_cycles`.
double kernel_cycles(TileCosts& costs, const Tiling& tiling, std::int64_t budget_bytes,
                     double tile_cycles);

}  // namespace vnpu::compiler
