#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/analysis/reference/comparison.hpp"
#include "compiler/passes/passes.hpp"

// Holds the graph after the passes against the graph as imported; see docs/reference/checking.md.

namespace vnpu::compiler {

struct PassFault {
  std::string pass;       // the first after which the outputs differ
  Comparison comparison;  // of the first output that does
};

struct PassCheck {
  std::vector<Bytes> imported_outputs;
  std::optional<PassFault> fault;
};

/// `passes` must leave f32 tensors f32, as they do with PassOptions::stays_f32.
PassCheck check_passes(const Graph& imported, const std::vector<Pass>& passes,
                       const std::vector<Bytes>& inputs);

}  // namespace vnpu::compiler
