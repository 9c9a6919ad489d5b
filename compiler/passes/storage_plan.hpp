#pragma once

#include <vector>

#include "compiler/ir/graph/graph.hpp"
#include "compiler/passes/keep_wide.hpp"

// Decides which of a graph's f32 tensors are stored in 16 bits; see docs/reference/precisions.md.

namespace vnpu::compiler {

struct StoragePlan {
  std::vector<DataType> tensors;   // by tensor; only those of computed f32 tensors change
  std::vector<DataType> operands;  // by node: the type in which it multiplies matrices of f32
  std::vector<bool> is_chosen;     // by tensor: whether --keep-wide covers it
};

/// `narrow` is f16 or bf16.
StoragePlan plan_storage(const Graph& graph, DataType narrow, const WideChoices& choices);

}  // namespace vnpu::compiler
