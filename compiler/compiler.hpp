#pragma once

#include "compiler/graph/graph.hpp"
#include "spec/program/program.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

/// Compiles an imported graph. The caller sets `notes.precision`. Throws InputError, naming the
/// node, for what cannot run on the target.
Program compile(const Graph& graph, const Target& target);

}  // namespace vnpu::compiler
