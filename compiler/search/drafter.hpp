// Builds and estimates the drafts of one search, ahead of need where there are threads for that.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "compiler/backend/scheduling/tiling_memo.hpp"
#include "compiler/cost/estimator/estimator.hpp"
#include "compiler/search/plan_search.hpp"

namespace vnpu::compiler {

/// A set of choices, the draft that follows from them, and its estimate.
struct Plan {
  Choices choices;
  BuildResult draft;
  Estimate estimate;

  [[nodiscard]] double cycles() const {
    return static_cast<double>(estimate.whole.range.expected_cycles);
  }
  [[nodiscard]] bool spills() const { return draft.spill_traffic_bytes() > 0; }
  [[nodiscard]] std::int64_t ddr_bytes() const {
    return estimate.whole.ddr_read_bytes + estimate.whole.ddr_write_bytes;
  }
};

struct Proposal {
  Choices choices;
  /// Unless null, it is asked after lowering whether the choices have changed the kernels.
  bool (*takes_effect)(const BuildResult&) = nullptr;
};

/// Every failure goes to `options.on_failure`. The arguments must outlive it.
class Drafter {
 public:
  Drafter(const Graph& graph, const Target& target, const SearchOptions& options)
      : graph_(graph), target_(target), options_(options) {}

  /// These will probably be asked for next, in this order. Earlier expectations are dropped.
  void expect(const std::vector<Proposal>& proposals);

  /// Nothing if the proposal takes no effect.
  std::optional<Plan> plan(const Proposal& proposal);
  /// Completes the draft, which may be empty, and estimates it.
  Plan plan(const Choices& choices, BuildResult draft);
  /// The MILP's placement of a greedy draft will probably be asked for.
  void expect_milp(const Plan& greedy);
  std::shared_ptr<const PlacedProblem> place_by_milp(const Plan& greedy);
  /// Takes the draft, which may be empty, as far as `building` says.
  BuildResult build(const Choices& choices, BuildOptions building, BuildResult draft = {});

 private:
  struct Expected {
    Expected(Drafter& drafter, Proposal expected);

    Proposal proposal;
    EarlyResult<std::optional<Plan>> plan;
  };

  // Any thread may call these three.
  BuildResult extend(const Choices& choices, BuildOptions building, BuildResult draft);
  Plan complete(const Choices& choices, BuildResult draft);
  std::optional<Plan> follow(const Proposal& proposal);

  std::list<Expected>::iterator find_expected(const Proposal& proposal);

  const Graph& graph_;
  const Target& target_;
  const SearchOptions& options_;
  TilingMemo tilings_;
  std::list<Expected> expected_;
  /// By the greedy placement that it starts from. A MILP cannot be interrupted, so none is dropped.
  std::map<std::shared_ptr<const PlacedProblem>, EarlyResult<PlacedProblem>> milps_;
};

}  // namespace vnpu::compiler
