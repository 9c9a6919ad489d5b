#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>

#include "compiler/graph/graph.hpp"
#include "spec/program/program.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

/// The stages after the graph passes, in order.
inline constexpr std::array<std::string_view, 3> kBackendStages{"lower", "schedule", "commands"};

struct CompileOptions {
  /// Called after each of kBackendStages, with a function that prints its result.
  std::function<void(std::string_view stage, const std::function<std::string()>& text)> after_stage;
};

/// Compiles an imported graph. The caller sets `notes.precision`. Throws InputError, naming the
/// node, for what cannot run on the target.
Program compile(const Graph& graph, const Target& target, const CompileOptions& options = {});

}  // namespace vnpu::compiler
