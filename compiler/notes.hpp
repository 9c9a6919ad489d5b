// Writes a program's notes: what reports say about the model and the compiler's work on it.
#pragma once

#include "compiler/backend/build.hpp"

namespace vnpu::compiler {

/// The node's multiply-accumulates, without padding; 0 if it is not a product.
std::int64_t macs_of(const Graph& graph, const Node& node);

/// The notes that the graph gives without being compiled. Each node that computes is a layer.
ProgramNotes outline(const Graph& graph, const Target& target);

/// Adds the notes to `result.program`, which was built from the other three arguments. Those that
/// only a search can give are left to the caller.
void write_notes(const Graph& graph, const Target& target, const Choices& choices,
                 BuildResult& result);

}  // namespace vnpu::compiler
