// The decisions that the back end leaves open. The search proposes them, and build() follows them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/backend/fusion/bands.hpp"
#include "compiler/backend/lowering/lowering.hpp"
#include "compiler/backend/placement/placement.hpp"
#include "compiler/ir/graph/optimisations.hpp"

namespace vnpu::compiler {

/// With a graph and a target, these determine the program. The defaults are always valid.
struct Choices {
  Optimisations optimisations;
  /// How many of the target's cores share the job; 0 for all of them.
  std::int64_t cores = 0;
  /// The attentions, by name, that run as separate products and a softmax.
  std::set<std::string> unfused;
  /// The runs of layers that are computed one band of rows at a time, after any unfusing.
  std::vector<BandGroup> bands;
  /// Whether products are cut into slices of output columns, where that promises a gain.
  bool slices = false;
  /// Whether kernels may move ahead to keep both the matrix unit and the vector units busy.
  bool list_scheduling = false;
  /// Tensors larger than this share of VTCM get the layouts that suit DDR.
  double spilling_share = LoweringOptions{}.spilling_share;
  /// Intermediate f32 tensors, by name, that are stored as `narrow_type`.
  std::set<std::string> narrowed;
  DataType narrow_type = DataType::f16;
  PlacementMethod placement = PlacementMethod::greedy;
  /// The largest share of VTCM that a kernel reserves for its tiles.
  double staging_share = PlacementOptions{}.staging_share;

  bool operator==(const Choices&) const = default;

  [[nodiscard]] PlacementOptions placement_options() const {
    return {.method = placement,
            .backtracking = optimisations.has(Optimisation::backtracking),
            .staging_share = staging_share};
  }
};

}  // namespace vnpu::compiler
