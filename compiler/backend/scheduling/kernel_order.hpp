// The matrix unit and the vector units each take their kernels in order, and run side by side
// where neither needs the other's bytes.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/cost/kernels/tile_costs.hpp"
#include "compiler/ir/kernels/kernel.hpp"

namespace vnpu::compiler {

/// List scheduling: of the next few kernels, the one that can start soonest goes first. The graph
/// stays as it is unless that promises to be clearly quicker. Returns how many kernels moved ahead.
std::int64_t list_schedule(LoweredGraph& graph, const CostModel& costs);

/// By kernel: how far back the first kernel of the other unit lies that may still be running when
/// it starts; 0 if there is none.
std::vector<int> overlapped_kernels(const LoweredGraph& graph);

}  // namespace vnpu::compiler
