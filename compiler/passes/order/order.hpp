#pragma once

#include <cstdint>

#include "compiler/ir/graph/graph.hpp"

// Removes duplicates from a graph, and orders its nodes to keep the working set small: the
// bytes of the intermediate tensors that are live at once.

namespace vnpu::compiler {

/// Reorders the nodes if that lowers the peak working set, or keeps the peak and clearly lowers the
/// mean. Returns the bytes taken off the peak.
std::int64_t minimise_working_set(Graph& graph);

/// Merges constants with equal contents, and then nodes with the same operation and inputs. Returns
/// how many were removed. External constants are never merged, so that the program is the same when
/// they are absent.
std::int64_t merge_duplicates(Graph& graph);

}  // namespace vnpu::compiler
