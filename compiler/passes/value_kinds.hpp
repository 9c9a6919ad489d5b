#pragma once

#include <vector>

#include "compiler/ir/graph/graph.hpp"

// Analyses that follow values through a graph, to tell which of them 16 bits cannot hold. Each
// reads the terms of expressions, so it does not depend on how a model spells them.

namespace vnpu::compiler {

/// A product, Attention or Recurrent.
bool multiplies_matrices(const Node& node);

/// A product of so few terms that it only combines coordinates, such as an outer product.
bool is_shallow_product(const Graph& graph, const Node& node);

/// By tensor: the floats that are computed from indices. One that data goes into as well is left
/// out if a deep product will round it anyway.
std::vector<bool> find_index_values(const Graph& graph);

/// By tensor: the floats that become indices with no deep product on the way, such as sampling
/// coordinates.
std::vector<bool> find_future_indices(const Graph& graph);

/// By tensor: the squares, and sums of them, on their way to a root or to nothing but a sum.
std::vector<bool> find_squares(const Graph& graph);

/// The power of a common factor by which a node's result grows, given `degrees` of the tensors. It
/// is 0 after a normalisation or a bounded function.
float degree_of(const Node& node, const std::vector<float>& degrees);

}  // namespace vnpu::compiler
