#pragma once

#include "compiler/schedule/tile_prices.hpp"
#include "compiler/schedule/tiling.hpp"

// How the prices of a kernel's commands add up, well enough to rank its tilings. Times are in core
// cycles.

namespace vnpu::compiler {

/// What a tiling or a plan is charged for each busy cycle of the matrix unit, beside its latency.
/// Without it, a product that hides behind other work is cut finer until it is mostly overhead.
inline constexpr double kMatrixCycleCharge = 0.25;

/// Whether the accumulators and the limits of a command allow tiles of this size.
bool engine_accepts(const Kernel& kernel, const std::vector<std::int64_t>& tile,
                    const Target& target);

/// The quickest mapping of a vector kernel's tile; a matrix kernel gets the default.
VectorMapping map_to_vector_units(TilePrices& prices, const Tiling& tiling);

/// Of a kernel run in one piece on resident operands, and the part of that which a much smaller
/// piece would take too. Attention has prices of its own, and counts as 0.
double resident_cycles(const Kernel& kernel, const PriceList& list);
double command_overhead_cycles(const Kernel& kernel, const PriceList& list);

/// `budget_bytes` is the staging space that it shares with its neighbours.
double kernel_cycles(TilePrices& prices, const Tiling& tiling, std::int64_t budget_bytes);

}  // namespace vnpu::compiler
