#pragma once

#include <cstdint>
#include <vector>

#include "compiler/ir/graph/graph.hpp"

// Where a correct implementation of a graph may differ from the reference interpreter.

namespace vnpu::compiler {

enum class Freedom : std::uint8_t {
  npu,     // it sums in any order, and approximates some functions
  passes,  // they also rearrange products and quotients, round biases, and fit splines
};

bool is_free_term(const Term& term, Freedom freedom);

/// Whether the result may differ from the reference's on the same inputs.
bool has_freedom(const Graph& graph, const Node& node, Freedom freedom);

/// By tensor: whether that freedom can change it.
std::vector<bool> find_inexact_tensors(const Graph& graph, Freedom freedom);

}  // namespace vnpu::compiler
