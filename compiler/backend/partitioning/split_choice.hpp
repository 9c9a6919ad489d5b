// Which split each kernel takes, as a plain problem. Costs are cycles, and not negative.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/backend/placement/milp.hpp"

namespace vnpu::compiler {

struct SplitProblem {
  /// What it costs to bring one kernel's result to a later one.
  struct Exchange {
    int writer = 0;
    int reader = 0;
    std::vector<std::vector<std::int64_t>> costs;  // by the writer's split, then the reader's
  };

  std::vector<std::vector<std::int64_t>> costs;  // by kernel and split
  std::vector<Exchange> exchanges;               // by rising reader
};

/// The split of each kernel, for the least sum of all costs. Many kernels are solved a run at a
/// time, each after those before it.
std::vector<int> choose_splits(const SplitProblem& problem, const MpsSink& dump = {});

}  // namespace vnpu::compiler
