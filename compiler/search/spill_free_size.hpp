// Finds how much VTCM a model needs to run without spills.
#pragma once

#include <cstdint>
#include <optional>

#include "compiler/backend/choices.hpp"
#include "compiler/ir/graph/graph.hpp"
#include "compiler/search/helper_threads.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

/// The least usable VTCM, to about 3%, with which the graph compiles without a spill. It is more
/// than `target` has. Returns 0 if no target could have enough.
std::int64_t spill_free_vtcm_bytes(const Graph& graph, const Target& target,
                                   const Optimisations& optimisations);

/// That size for the plan that a search will choose, which a helper can find meanwhile. Of the
/// choices only the cores and the unfused attentions count. The arguments must outlive it.
class SpillFreeSize {
 public:
  SpillFreeSize(const Graph& graph, const Target& target, HelperThreads& helpers)
      : graph_(graph), target_(target), helpers_(helpers) {}

  void expect(const Choices& choices);
  void cancel() { bytes_.reset(); }
  /// Only once.
  std::int64_t bytes(const Choices& choices);

 private:
  const Graph& graph_;
  const Target& target_;
  HelperThreads& helpers_;
  Choices expected_;
  std::optional<EarlyResult<std::int64_t>> bytes_;
};

}  // namespace vnpu::compiler
