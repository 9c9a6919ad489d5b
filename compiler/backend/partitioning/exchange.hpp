// What the cores need of one another's results.
#pragma once

#include <vector>

#include "compiler/backend/partitioning/crop.hpp"
#include "compiler/backend/partitioning/split.hpp"

namespace vnpu::compiler {

/// An input of one kernel that may read what another has written to an intermediate buffer.
struct Dependence {
  int writer = 0;
  int reader = 0;
  int input = 0;
};

/// By rising reader.
std::vector<Dependence> find_dependences(const LoweredGraph& graph);

/// A part of one shard's output, which another core reads.
struct Delivery {
  int from = 0;
  int to = 0;
  Crop part;
};

/// By kernel, and then by rising sender and receiver, with one at most for each pair.
std::vector<std::vector<Delivery>> find_deliveries(const std::vector<Shards>& shards,
                                                   const std::vector<Dependence>& dependences);

}  // namespace vnpu::compiler
