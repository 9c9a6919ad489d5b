// Turns Attention operations back into separate products and a softmax, for the targets and sizes
// on which those are quicker than the fused kernel.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/ir/graph/graph.hpp"

namespace vnpu::compiler {

/// Whether the node is an attention without a cache.
bool can_unfuse(const Node& node);

/// The graph with the named nodes unfused. It computes the same values, apart from rounding.
Graph unfuse_attention(Graph graph, const std::set<std::string>& names);

/// The names that the nodes of an attention can have, fused or not.
std::vector<std::string> names_of_parts(const std::string& attention);

}  // namespace vnpu::compiler
