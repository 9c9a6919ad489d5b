// What a split costs, in core cycles, by the estimator's costs.
#pragma once

#include "compiler/backend/partitioning/split.hpp"
#include "compiler/cost/kernels/tile_costs.hpp"

namespace vnpu::compiler {

struct CostedSplit {
  Split split;
  Shards shards;
  double cycles = 0;  // of the arithmetic and the DDR traffic
};

class SplitCosts {
 public:
  /// `buffers` and `model` must outlive it.
  SplitCosts(const std::vector<Buffer>& buffers, const CostModel& model, bool multicast)
      : buffers_(buffers), model_(model), multicast_(multicast) {}

  [[nodiscard]] CostedSplit cost(const Kernel& kernel, const Split& split) const;

  /// For the bytes to cross between the cores that `reader`'s input needs of `writer`'s output.
  [[nodiscard]] double exchange_cycles(const CostedSplit& writer, const CostedSplit& reader,
                                       int input) const;

 private:
  [[nodiscard]] double memory_cycles(const Kernel& largest, const Split& split) const;

  const std::vector<Buffer>& buffers_;
  const CostModel& model_;
  bool multicast_;
};

}  // namespace vnpu::compiler
