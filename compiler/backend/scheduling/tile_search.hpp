// Searches for the tile size with which a kernel runs quickest in the VTCM that it is given.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/backend/kinds/kernel_kind.hpp"
#include "compiler/cost/kernels/tile_costs.hpp"
#include "compiler/ir/kernels/tiling.hpp"

namespace vnpu::compiler {

/// KernelKind::choose_tiling, for a matrix or vector kernel.
std::optional<Tiling> search_tiles(const KernelKind& kind, const Kernel& kernel,
                                   const TilingRequest& request, const CostModel& model);

/// The VTCM that the kernel needs if nothing is resident and its tiles are the smallest.
std::int64_t smallest_tile_bytes(const Kernel& kernel);

/// Gives the rings of constants more slots, within the budget, so that more is fetched ahead.
void deepen_rings(const std::vector<bool>& constant, std::int64_t budget_bytes, Tiling& tiling);

}  // namespace vnpu::compiler
