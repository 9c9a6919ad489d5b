// The compiler's entry point: from an imported graph to a program.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/backend/placement/placement.hpp"
#include "compiler/ir/graph/graph.hpp"
#include "compiler/ir/graph/optimisations.hpp"
#include "spec/program/program.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

/// The stages after the importer's passes, in order.
inline constexpr std::array<std::string_view, 6> kBackendStages{
    "order", "bands", "lower", "partition", "schedule", "commands"};

struct CompileOptions {
  Optimisations optimisations;
  PlacementMethod placement = PlacementMethod::milp;
  /// f16 or bf16: f32 tensors may be kept as this type where that avoids a spill.
  std::optional<DataType> relaxed_type;
  /// Of the host, for the search. Neither the program nor any error depends on it, and only the
  /// calling thread calls the functions below.
  int threads = 1;
  /// Called with each placement MILP in MPS form.
  std::function<void(const std::string& mps)> dump_problem;
  /// Called as each of kBackendStages ends, with a function that prints its result. If a stage
  /// fails, it has been called for the earlier ones.
  std::function<void(std::string_view stage, const std::function<std::string()>& text)> after_stage;
};

/// Compiles an imported graph. The caller sets `notes.precision`. Throws InputError, naming the
/// node, for what cannot run on the target.
Program compile(const Graph& imported, const Target& target, const CompileOptions& options = {});

}  // namespace vnpu::compiler
