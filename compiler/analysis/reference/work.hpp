#pragma once

#include <cstdint>

#include "compiler/ir/graph/graph.hpp"

// Counts the reference interpreter's work, and limits what constant folding may do.

namespace vnpu::compiler {

/// The most steps that the importer may spend on evaluating one constant.
inline constexpr std::int64_t kFoldingStepLimit = std::int64_t{1} << 34;

/// Roughly what evaluating the node costs, in multiply-adds or elements moved.
double steps_to_evaluate(const Graph& graph, const Node& node);
/// The same for all of its nodes.
double steps_to_evaluate(const Graph& graph);

/// Throws InputError if the node's steps exceed kFoldingStepLimit.
void require_quick_to_fold(const Graph& graph, const Node& node);

}  // namespace vnpu::compiler
