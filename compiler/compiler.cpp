#include "compiler/compiler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "compiler/analysis/stream/walker.hpp"
#include "compiler/backend/build.hpp"
#include "compiler/backend/fusion/unfuse.hpp"
#include "compiler/ir/graph/text.hpp"
#include "compiler/notes.hpp"
#include "compiler/passes/order/order.hpp"
#include "compiler/search/core_search.hpp"
#include "compiler/search/helper_threads.hpp"
#include "compiler/search/spill_free_size.hpp"
#include "spec/program/program_format.h"
#include "spec/support/log.hpp"

namespace vnpu::compiler {
namespace {

static_assert(std::ranges::equal(std::span(kBackendStages).subspan(1), kStageNames));

Graph in_running_order(Graph graph, const CompileOptions& options) {
  if (options.optimisations.has(Optimisation::merge_duplicates)) {
    graph.applied[Optimisation::merge_duplicates] = merge_duplicates(graph);
  }
  if (options.optimisations.has(Optimisation::order)) {
    graph.applied[Optimisation::order] = minimise_working_set(graph);
  }
  Logger("compiler.order")
      .info("{} duplicates are merged, and the peak working set is {} bytes smaller",
            graph.applied[Optimisation::merge_duplicates], graph.applied[Optimisation::order]);
  if (options.after_stage) {
    options.after_stage(kBackendStages.front(), [&] { return to_text(graph); });
  }
  return graph;
}

void require_few_enough_tensors(const Graph& graph) {
  if (graph.inputs.size() + graph.outputs.size() > VNPU_FILE_MAX_TENSORS) {
    throw InputError(fmt::format(
        "the model has {} inputs and {} outputs, but a program can have at most {} together, since "
        "each is an argument of its job; join some with Concat or Split",
        graph.inputs.size(), graph.outputs.size(), VNPU_FILE_MAX_TENSORS));
  }
}

/// Returns the program unverified.
Program finish_program(const Graph& graph, const Target& target, const CompileOptions& options,
                       const Choices& choices, BuildResult draft) {
  BuildResult result = resume_build(std::move(draft), graph, choices, target,
                                    {.verifies = false, .after_stage = options.after_stage});
  write_notes(unfuse_attention(graph, choices.unfused), target, choices, result);
  result.program.notes.placement = options.placement == PlacementMethod::milp ? "milp" : "greedy";
  return std::move(result.program);
}

/// The size that avoids a spill takes much memory to find, so this thread does that, in the memory
/// that its drafts have left, and a helper verifies the program meanwhile.
void verify_and_note_spill_free_size(const Graph& graph, Target target, const Choices& choices,
                                     HelperThreads& helpers, Program& program) {
  target.cores = choices.cores;
  EarlyResult<void> verified(&helpers, [&] { require_verified(program, target); });
  const std::int64_t bytes = program.notes.spills.empty()
                                 ? 0
                                 : spill_free_vtcm_bytes(unfuse_attention(graph, choices.unfused),
                                                         target, choices.optimisations);
  verified.get();
  program.notes.spill_free_vtcm_bytes = bytes;
}

Program search_and_build(const Graph& graph, const Target& target, const CompileOptions& options) {
  // Nobody watches the drafts, so one that fails is built again to show how far it gets.
  const auto show_failure = [&](const Choices& choices) {
    if (options.after_stage) {
      build(graph, choices, target, {.is_draft = true, .after_stage = options.after_stage});
    }
  };
  HelperThreads helpers(options.threads);
  SearchResult found = search_with_cores(graph, target,
                                         {.optimisations = options.optimisations,
                                          .placement = options.placement,
                                          .relaxed_type = options.relaxed_type,
                                          .helpers = &helpers,
                                          .dump_problem = options.dump_problem,
                                          .on_failure = show_failure});
  Program program = finish_program(graph, target, options, found.choices, std::move(found.draft));
  program.notes.least_placed_bytes = found.least_placed_bytes;
  verify_and_note_spill_free_size(graph, target, found.choices, helpers, program);
  return program;
}

}  // namespace

Program compile(const Graph& imported, const Target& target, const CompileOptions& options) {
  require_few_enough_tensors(imported);
  try {
    return search_and_build(in_running_order(imported, options), target, options);
  } catch (const IllegalStream& error) {
    throw InternalError(std::string("the compiler's own program is illegal: ") + error.what());
  }
}

}  // namespace vnpu::compiler
