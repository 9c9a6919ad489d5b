#pragma once

#include "compiler/graph/graph.hpp"
#include "compiler/lowering/kernel.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

/// Chooses layouts, packs the constants and turns each node into kernels.
LoweredGraph lower_graph(const Graph& graph, const Target& target);

}  // namespace vnpu::compiler
