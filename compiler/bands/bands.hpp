#pragma once

#include <vector>

#include "compiler/graph/graph.hpp"
#include "compiler/graph/optimisations.hpp"
#include "compiler/lowering/kernel.hpp"
#include "spec/target/target.hpp"

// Runs consecutive layers on one band of image rows after another. The tensors between them then
// exist only a band at a time, and the vector units can pool or add one band while the matrix unit
// convolves the next. Rows that two bands need are computed twice.

namespace vnpu::compiler {

/// Nodes whose results only one another read, apart from the last one's.
struct BandGroup {
  int first_node = 0;
  int nodes = 1;
  int bands = 1;
  bool overlapped = false;  // each pipeline stage runs a band behind the one before
  bool saves_spills = false;
};

/// The groups worth making, in order. `lowered` is the graph as it is, and gives each layer's
/// price.
std::vector<BandGroup> plan_bands(const Graph& graph, const LoweredGraph& lowered,
                                  const Target& target, const Optimisations& optimisations);

/// A band's nodes and tensors have the names of those that they are a part of.
Graph split_into_bands(const Graph& graph, const std::vector<BandGroup>& groups);

}  // namespace vnpu::compiler
