#include "compiler/plan_search.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <utility>

#include "compiler/estimator/estimator.hpp"
#include "compiler/schedule/residents.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

/// Fewer bytes moved are worth this much time, but no more: more VTCM must not make a model slower.
constexpr double kToleratedSlowdown = 1.01;

/// Bands are planned for the whole of VTCM and for the rungs of a ladder just below it. The rungs
/// are the same for every target, so one with more VTCM tries the bands that one with less chose.
constexpr double kRungsPerDoubling = 3;
constexpr int kRungs = 4;

/// After the first two plans, the search goes on only while the kernels of all its plans are fewer
/// than this. A kernel with many tiles counts for more.
constexpr std::int64_t kMostSearchedKernels = 8000;
constexpr std::int64_t kTilesPerKernel = 16;

/// Tried if the best plan spills. The first is the default.
constexpr std::array kStagingShares{0.25, 0.125, 0.5};

std::vector<std::int64_t> band_capacities(std::int64_t usable_bytes) {
  std::vector<std::int64_t> capacities{usable_bytes};
  const double top = std::ceil(std::log2(static_cast<double>(usable_bytes)) * kRungsPerDoubling);
  for (int rung = 1; rung <= kRungs; ++rung) {
    capacities.push_back(std::llround(std::exp2((top - rung) / kRungsPerDoubling)));
  }
  return capacities;
}

struct PricedPlan {
  Plan plan;
  Estimate estimate;

  [[nodiscard]] double cycles() const {
    return static_cast<double>(estimate.whole.range.expected_cycles);
  }
  [[nodiscard]] double demerit() const {
    return cycles() * (plan.spill_traffic() > 0 ? kToleratedSlowdown : 1);
  }
  [[nodiscard]] std::int64_t ddr_bytes() const {
    return estimate.whole.ddr_read_bytes + estimate.whole.ddr_write_bytes;
  }
};

Plan first_plan(const Graph& graph, const CompileOptions& options) {
  Plan plan;
  plan.graph = graph;
  plan.lowering.optimisations = options.optimisations;
  plan.lowering.with_constants = false;
  plan.lowering.narrow_type = options.relaxed_type.value_or(DataType::f16);
  plan.placement = quick_placement(options.optimisations, kStagingShares[0]);
  return plan;
}

class PlanSearch {
 public:
  /// Starts with the plan that has no bands.
  PlanSearch(const Graph& graph, const Target& target, const CompileOptions& options)
      : graph_(graph),
        target_(target),
        options_(options),
        best_(price(first_plan(graph, options))),
        must_fit_(best_.plan.spill_traffic() == 0) {}

  void vary_bands() {
    tried_.push_back(timed_bands(best_));
    for (const std::vector<BandGroup>& groups :
         plan_bands(graph_, best_.plan.lowered, target_, options_.optimisations,
                    band_capacities(target_.vtcm.usable_bytes))) {
      try_bands(groups);
    }
    TimedBands mixed = timed_bands(best_);
    for (const TimedBands& other : tried_) {
      mixed = mix_bands(mixed, other);
    }
    try_bands(mixed.groups);
  }

  void vary_staging() {
    for (const double share : std::span(kStagingShares).subspan(1)) {
      if (best_.plan.spill_traffic() > 0 && has_work_left()) {
        Plan plan = best_.plan;
        plan.placement.staging_share = share;
        consider(price(std::move(plan)));
      }
    }
  }

  void relax() {
    if (options_.relaxed_type && best_.plan.spill_traffic() > 0) {
      relax_precision(best_.plan, target_);
      best_.estimate = estimate(best_.plan.program, target_);
    }
  }

  /// The MILP does not see that tiles read some bytes twice, so it must win on the real count.
  void solve_placement() {
    if (options_.placement != PlacementMethod::milp ||
        (best_.plan.schedule.placed_bytes == 0 && !options_.dump_problem)) {
      return;
    }
    Plan plan = best_.plan;
    plan.placement.method = PlacementMethod::milp;
    plan.placement.dump_problem = options_.dump_problem;
    PricedPlan solved = price(std::move(plan));
    best_.plan.schedule.least_placed_bytes = solved.plan.schedule.least_placed_bytes;
    if (solved.plan.spill_traffic() <= best_.plan.spill_traffic() &&
        solved.ddr_bytes() <= best_.ddr_bytes() &&
        solved.cycles() <= best_.cycles() * kToleratedSlowdown) {
      best_ = std::move(solved);
    }
  }

  Plan& best() { return best_.plan; }

 private:
  PricedPlan price(Plan plan) {
    carry_out(plan, target_);
    for (const ScheduledKernel& kernel : plan.schedule.kernels) {
      searched_kernels_ += 1 + kernel.tiling.tiles / kTilesPerKernel;
    }
    Estimate price = estimate(plan.program, target_);
    if (getenv("OPT"))
      fprintf(stderr,
              "    plan %ld groups %zu kernels %zu share %.2f milp %d: %ld spill %ld work %ld\n",
              target_.vtcm.usable_bytes / 1024, plan.groups.size(), plan.lowered.kernels.size(),
              plan.placement.staging_share, plan.placement.method == PlacementMethod::milp,
              price.whole.range.expected_cycles, plan.spill_traffic(), searched_kernels_);  // DEBUG
    return {std::move(plan), std::move(price)};
  }

  [[nodiscard]] bool has_work_left() const { return searched_kernels_ < kMostSearchedKernels; }

  void consider(PricedPlan priced) {
    if (priced.demerit() < best_.demerit() && !(must_fit_ && priced.plan.spill_traffic() > 0)) {
      best_ = std::move(priced);
    }
  }

  void try_bands(const std::vector<BandGroup>& groups) {
    if (std::ranges::count(tried_, groups, &TimedBands::groups) > 0 ||
        (tried_.size() > 1 && !has_work_left())) {
      return;
    }
    PricedPlan priced = price({.groups = groups,
                               .graph = split_into_bands(graph_, groups),
                               .lowering = best_.plan.lowering,
                               .placement = best_.plan.placement});
    tried_.push_back(timed_bands(priced));
    consider(std::move(priced));
  }

  /// A layer's cycles go to the first node of its name.
  [[nodiscard]] TimedBands timed_bands(const PricedPlan& priced) const {
    std::map<std::string_view, std::int64_t> by_name;
    for (std::size_t layer = 0; layer < priced.plan.lowered.layers.size(); ++layer) {
      by_name[priced.plan.lowered.layers[layer].name] =
          priced.estimate.layers[layer].range.expected_cycles;
    }
    TimedBands timed{priced.plan.groups};
    for (const Node& node : graph_.nodes) {
      timed.node_cycles.push_back(std::exchange(by_name[node.name], 0));
    }
    return timed;
  }

  const Graph& graph_;
  const Target& target_;
  const CompileOptions& options_;
  std::int64_t searched_kernels_ = 0;
  PricedPlan best_;
  bool must_fit_;  // what fits as it is never spills
  std::vector<TimedBands> tried_;
};

/// `whole` is the graph lowered without bands. The two easy answers come first.
bool spills_nothing(const Graph& graph, const LoweredGraph& whole, const Target& target,
                    const Optimisations& optimisations) {
  const auto fits = [&](const LoweredGraph& lowered, double staging_share) {
    return choose_residents(lowered, target.vtcm, quick_placement(optimisations, staging_share))
        .spills.empty();
  };
  if (fits(whole, kStagingShares[0])) {
    return true;
  }
  const LoweringOptions lowering{.optimisations = optimisations, .with_constants = false};
  std::vector<std::vector<BandGroup>> choices =
      plan_bands(graph, whole, target, optimisations, band_capacities(target.vtcm.usable_bytes));
  choices.erase(std::unique(choices.begin(), choices.end()), choices.end());
  return std::ranges::any_of(choices,
                             [&](const std::vector<BandGroup>& groups) {
                               return fits(
                                   lower_graph(split_into_bands(graph, groups), target, lowering),
                                   std::ranges::min(kStagingShares));
                             }) &&
         choose_plan(graph, target,
                     {.optimisations = optimisations, .placement = PlacementMethod::greedy})
                 .spill_traffic() == 0;
}

}  // namespace

Plan choose_plan(const Graph& graph, const Target& target, const CompileOptions& options) {
  PlanSearch search(graph, target, options);
  search.vary_bands();
  search.vary_staging();
  search.relax();
  search.solve_placement();
  return std::move(search.best());
}

std::int64_t spill_free_vtcm_bytes(const Graph& graph, const Target& target,
                                   const Optimisations& optimisations) {
  constexpr std::int64_t kMostVtcmBytes = kGiB;
  constexpr std::int64_t kResolution = 32;  // the search ends within this part of its answer
  if (getenv("NOFREE")) return 0;           // DEBUG
  const LoweredGraph whole =
      lower_graph(graph, target, {.optimisations = optimisations, .with_constants = false});
  const auto fits = [&](std::int64_t bytes) {
    Target larger = target;
    larger.vtcm.usable_bytes = bytes;
    return spills_nothing(graph, whole, larger, optimisations);
  };
  std::int64_t spilling = target.vtcm.usable_bytes;
  std::int64_t fitting = 2 * spilling;
  for (; !fits(fitting); fitting *= 2) {
    if (fitting >= kMostVtcmBytes) {
      return 0;
    }
    spilling = fitting;
  }
  while (fitting - spilling > std::max(fitting / kResolution, kVtcmBlockBytes)) {
    const std::int64_t middle = round_down((spilling + fitting) / 2, kVtcmBlockBytes);
    (fits(middle) ? fitting : spilling) = middle;
  }
  return fitting;
}

}  // namespace vnpu::compiler
