// Searches for the back end's choices: it proposes some, builds a draft and asks the estimator.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "compiler/backend/build.hpp"
#include "compiler/search/helper_threads.hpp"

namespace vnpu::compiler {

struct SearchOptions {
  Optimisations optimisations;
  /// With `milp`, the best plan is also placed by the MILP. Other drafts are always greedy.
  PlacementMethod placement = PlacementMethod::milp;
  /// f16 or bf16: f32 tensors may be stored as this type where that avoids a spill.
  std::optional<DataType> relaxed_type;
  /// The attentions that every plan unfuses.
  std::set<std::string> unfused;
  /// May be null. Only the searching thread calls the functions below.
  HelperThreads* helpers = nullptr;
  /// Called with each MILP that the best plan poses, in MPS form.
  MpsSink dump_problem;
  /// Called with the choices whose draft fails, before its error is passed on.
  std::function<void(const Choices&)> on_failure;
};

struct SearchResult {
  Choices choices;
  double cycles = 0;  // as estimated
  bool spills = false;
  /// What the MILP proved that any placement must move; 0 if it did not run.
  std::int64_t least_placed_bytes = 0;
  BuildResult draft;  // of the choices
};

/// Returns what `work` on a draft of the choices returns, and tells `options.on_failure` if it
/// throws.
template <typename Work>
auto reporting_failure(const SearchOptions& options, const Choices& choices, Work work) {
  try {
    return work();
  } catch (const std::exception&) {
    if (options.on_failure) {
      options.on_failure(choices);
    }
    throw;
  }
}

/// The choices that give the quickest program, of those that a bounded search tries.
SearchResult search_choices(const Graph& graph, const Target& target, const SearchOptions& options);

}  // namespace vnpu::compiler
