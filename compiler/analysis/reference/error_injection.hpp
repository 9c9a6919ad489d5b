#pragma once

#include <vector>

#include "compiler/analysis/reference/freedom.hpp"
#include "compiler/analysis/reference/interpreter.hpp"

// Runs the reference interpreter with an error injected wherever another implementation has
// freedom, somewhat larger than a correct one would make. See docs/reference/checking.md.

namespace vnpu::compiler {

/// An odd trial has the errors of the one before with the other sign, so a value that lies near a
/// rounding boundary crosses it in one of the two. `observer` sees each result with its error.
std::vector<Bytes> run_with_errors(const Graph& graph, const std::vector<Bytes>& inputs,
                                   Freedom freedom, int trial, const NodeObserver& observer = {});

}  // namespace vnpu::compiler
