#pragma once

#include <optional>
#include <vector>

#include "compiler/graph/graph.hpp"
#include "compiler/lowering/view.hpp"

namespace vnpu::compiler {

/// For each tensor, the layout that would save a product from copying it, if a product reads it
/// directly or through operations that work in any layout.
std::vector<std::optional<AxisOrder>> wanted_orders(const Graph& graph);

}  // namespace vnpu::compiler
