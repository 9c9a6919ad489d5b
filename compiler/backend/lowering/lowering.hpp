// The stage that turns the graph's nodes into kernels.
#pragma once

#include <set>
#include <string>

#include "compiler/ir/graph/graph.hpp"
#include "compiler/ir/graph/optimisations.hpp"
#include "compiler/ir/kernels/kernel.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

struct LoweringOptions {
  Optimisations optimisations;
  /// Without them the constants have their places and sizes, but no bytes.
  bool with_constants = true;
  /// The size that the constants will have, if it is known. It saves moving them as they grow.
  std::int64_t expected_constant_bytes = 0;
  /// Intermediate f32 tensors, by name, to keep in memory as `narrow_type`.
  std::set<std::string> narrowed;
  DataType narrow_type = DataType::f16;
  /// Tensors larger than this share of VTCM are laid out for DDR, since they rarely stay on chip.
  double spilling_share = 1.0 / 3;
};

/// Chooses layouts, packs the constants and turns each node into kernels. Nodes of the same name
/// share a layer and its constants.
LoweredGraph lower_graph(const Graph& graph, const Target& target,
                         const LoweringOptions& options = {});

}  // namespace vnpu::compiler
