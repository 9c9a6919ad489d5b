// Runs consecutive layers on one band of rows after another. The tensors between them then
// exist only a band at a time, and the vector units can pool or add one band while the matrix unit
// convolves the next. Rows that two bands need are computed twice.
#pragma once

#include <vector>

#include "compiler/backend/fusion/rows.hpp"
#include "compiler/ir/graph/graph.hpp"
#include "compiler/ir/graph/optimisations.hpp"
#include "compiler/ir/kernels/kernel.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

/// Nodes whose results only one another read, apart from the last one's.
struct BandGroup {
  int first_node = 0;
  int nodes = 1;
  int bands = 1;
  RowAxis axis = RowAxis::lines;
  bool overlapped = false;  // each pipeline stage runs a band behind the one before
  bool saves_spills = false;

  /// Whatever the reason for them.
  bool operator==(const BandGroup& other) const {
    return first_node == other.first_node && nodes == other.nodes && bands == other.bands &&
           axis == other.axis && overlapped == other.overlapped;
  }
};

/// What bands are planned for.
struct BandSetting {
  std::int64_t vtcm_bytes = 0;
  /// A group holds its constants from start to end, so they cannot be fetched far ahead. That costs
  /// nothing where they would be late in any case.
  bool waits_for_constants = true;
};

/// For each setting, the groups worth making, in order. `lowered` is the graph as it is,
/// and gives each layer's cost.
std::vector<std::vector<BandGroup>> plan_bands(const Graph& graph, const LoweredGraph& lowered,
                                               const Target& target,
                                               const Optimisations& optimisations,
                                               const std::vector<BandSetting>& settings);

/// The groups with more bands each, or fewer, by about this factor.
std::vector<BandGroup> scale_bands(const Graph& graph, std::vector<BandGroup> groups,
                                   double factor);

/// Groups, and the cycles that each node of the graph was found to take with them.
struct TimedBands {
  std::vector<BandGroup> groups;
  std::vector<std::int64_t> node_cycles;
};

/// Between any two cuts that both have, the groups of the quicker.
TimedBands mix_bands(const TimedBands& one, const TimedBands& other);

/// A band's nodes and tensors have the names of those that they are a part of.
Graph split_into_bands(const Graph& graph, const std::vector<BandGroup>& groups);

}  // namespace vnpu::compiler
