// Finds how much VTCM a model needs to run without spills.
#pragma once

#include <cstdint>

#include "compiler/ir/graph/graph.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

/// The least usable VTCM, to about 3%, with which the graph compiles without a spill. It is more
/// than `target` has. Returns 0 if no target could have enough.
std::int64_t spill_free_vtcm_bytes(const Graph& graph, const Target& target,
                                   const Optimisations& optimisations);

}  // namespace vnpu::compiler
