#pragma once

#include "compiler/plan.hpp"

namespace vnpu::compiler {

/// Adds to the notes of the plan's program all that reports say about the model and the compiler's
/// choices. `graph` is the plan's before it was split into bands.
void write_notes(const Graph& graph, const Target& target, const CompileOptions& options,
                 Plan& plan);

}  // namespace vnpu::compiler
