#pragma once

#include <vector>

#include "compiler/ir/graph/graph.hpp"

// Finds the tensors in which -infinity is as good as any very negative number.

namespace vnpu::compiler {

/// By tensor: whether it serves only to make the scores of a softmax, as an attention mask does.
std::vector<bool> find_scores(const Graph& graph);

}  // namespace vnpu::compiler
