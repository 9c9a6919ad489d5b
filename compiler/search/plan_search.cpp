#include "compiler/search/plan_search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "compiler/backend/fusion/unfuse.hpp"
#include "compiler/cost/kernels/kernel_cycles.hpp"
#include "compiler/search/drafter.hpp"
#include "spec/support/arithmetic.hpp"
#include "spec/support/log.hpp"

namespace vnpu::compiler {
namespace {

/// Fewer bytes moved are worth this much time, but no more: more VTCM must not make a model slower.
constexpr double kToleratedSlowdown = 1.01;

/// Bands are planned for the whole of VTCM and for smaller candidate sizes. The candidates are the
/// same for every target, so one with more VTCM tries the bands that one with less chose.
constexpr double kSizesPerDoubling = 3;
constexpr int kCandidateSizes = 15;
/// The descent ends after so many different plans in a row that are slower than the best.
constexpr int kMostSlowerSizes = 2;
constexpr std::array kBandFactors{0.6, 1.4};

/// The search ends when its best plan is within this factor of the busiest resource's time.
constexpr double kGoodEnough = 1.03;
/// It also ends once its plans have so many kernels in all. A kernel with many tiles counts for
/// more, and so does one on many cores.
constexpr std::int64_t kMostSearchedKernels = 8000;
constexpr std::int64_t kTilesPerKernel = 16;
constexpr std::int64_t kCoresPerKernel = 3;

/// Stands for the cycles of a plan that was not built.
constexpr double kUntried = std::numeric_limits<double>::infinity();

/// Tried beside the default if the best plan spills.
constexpr std::array kStagingShares{0.125, 0.5};

/// Fusion settings for decreasing VTCM budgets, then one that ignores the weights' size.
std::vector<BandSetting> band_settings(std::int64_t usable_bytes) {
  std::vector<BandSetting> settings{{usable_bytes}};
  const double top = std::ceil(std::log2(static_cast<double>(usable_bytes)) * kSizesPerDoubling);
  for (int size = 1; size <= kCandidateSizes; ++size) {
    settings.push_back({std::llround(std::exp2((top - size) / kSizesPerDoubling))});
  }
  settings.push_back({usable_bytes, false});
  return settings;
}

std::set<std::string> spilled_names(const BuildResult& result) {
  std::set<std::string> names;
  for (const SpillInfo& spill : result.schedule.spills) {
    names.insert(spill.tensor);
  }
  return names;
}

/// The f32 tensors that spill, and those that compete with them for room in the same kernels.
std::set<std::string> wide_near_spills(const BuildResult& result) {
  const std::set<std::string> spilled = spilled_names(result);
  std::set<std::string> names;
  for (const Kernel& kernel : result.lowered.kernels) {
    std::set<std::string> wide;
    bool spills = false;
    for (int number = 0; number < kernel.access_count(); ++number) {
      const Access& access = kernel.access(number);
      const Buffer& buffer = result.lowered.buffers[access.buffer];
      spills |= spilled.contains(buffer.name);
      if (buffer.kind == BufferKind::intermediate && access.type == DataType::f32) {
        wide.insert(buffer.name);
      }
    }
    if (spills) {
      names.merge(wide);
    }
  }
  return names;
}

/// What the search minimises.
double penalised_cycles(const Plan& plan) {
  const auto matrix_cycles = static_cast<double>(plan.estimate.whole.matrix_cycles);
  return (plan.cycles() + kMatrixCyclePenalty * matrix_cycles) *
         (plan.spills() ? kToleratedSlowdown : 1);
}

/// Of two lowerings of one graph, in which the same operands imply the same arithmetic.
bool have_same_layouts(const LoweredGraph& one, const LoweredGraph& other) {
  return one.buffers == other.buffers &&
         std::ranges::equal(one.kernels, other.kernels, [](const Kernel& a, const Kernel& b) {
           return a.axes == b.axes && a.inputs == b.inputs && a.output == b.output;
         });
}

/// Moves all that does not depend on the method of placement.
void move_kernels(BuildResult& from, BuildResult& to) {
  to.largest_result_bytes = from.largest_result_bytes;
  to.lowered = std::move(from.lowered);
  to.has_slices = from.has_slices;
  to.partition = std::move(from.partition);
}

class PlanSearch {
 public:
  /// Starts with the plan that has no bands. Bands refer to the nodes of the unfused graph.
  PlanSearch(const Graph& graph, const Target& target, const SearchOptions& options)
      : graph_(unfuse_attention(graph, options.unfused)),
        target_(target),
        options_(options),
        drafter_(graph_, target, options),
        plain_{.optimisations = options.optimisations,
               .cores = target.cores,
               .unfused = options.unfused,
               .narrow_type = options.relaxed_type.value_or(DataType::f16)},
        best_(counted(drafter_.plan(plain_, {}))),
        must_fit_(!best_.spills()),
        candidate_bands_(plan_bands(graph_, best_.draft.lowered, target, options.optimisations,
                                    band_settings(target.vtcm.usable_bytes))) {
    const Cost& whole = best_.estimate.whole;
    least_cycles_ = std::max(
        {whole.matrix_cycles, whole.vector_cycles, must_fit_ ? whole.data_movement_cycles : 0});
    tried_.push_back(timed_bands(best_));
  }

  SearchResult run() && {
    decide_slices();
    vary_bands();
    if (needs_milp() && !options_.dump_problem) {
      drafter_.expect_milp(best_);
    }
    vary_layouts();
    vary_staging_and_order();
    relax_precision();
    const std::int64_t least_placed_bytes = solve_placement();
    log_.info("the best of {} drafts takes about {} cycles", drafts_, best_.cycles());
    return {best_.choices, best_.cycles(), best_.spills(), least_placed_bytes,
            std::move(best_.draft)};
  }

 private:
  /// Slices are judged without bands and with the first ones, and later bands follow that.
  void decide_slices() {
    const std::vector<BandGroup>& first = candidate_bands_.front();
    Proposal sliced{plain_, [](const BuildResult& result) { return result.has_slices; }};
    sliced.choices.slices = true;
    Proposal sliced_bands = sliced;
    sliced_bands.choices.bands = first;
    expect(first.empty() ? std::vector{sliced}
                         : std::vector{with_bands(first), sliced, sliced_bands});
    const double whole = try_bands(first);
    try_proposal(sliced);
    slices_help_ = first.empty() ? best_.choices.slices : try_proposal(sliced_bands) < whole;
  }

  void vary_bands() {
    expect_bands(candidate_bands_);
    int slower = 0;
    for (auto groups = candidate_bands_.begin();
         groups + 1 != candidate_bands_.end() && slower < kMostSlowerSizes; ++groups) {
      if (const double before = best_.cycles(); has_work_left() && !was_tried(*groups)) {
        slower = try_bands(*groups) < before ? 0 : slower + 1;
      }
    }
    try_bands(candidate_bands_.back());
    expect({});
    try_mixture();
    const std::vector<BandGroup> groups = quickest_bands_;
    std::vector<std::vector<BandGroup>> scaled;
    for (const double factor : kBandFactors) {
      scaled.push_back(scale_bands(graph_, groups, factor));
    }
    expect_bands(scaled);
    for (const double factor : kBandFactors) {
      for (double scale = factor, before = kUntried; quickest_bands_cycles_ < before;
           scale *= factor) {
        before = quickest_bands_cycles_;
        try_bands(scale_bands(graph_, groups, scale));
      }
    }
    try_mixture();
  }

  /// Layouts were chosen on a guess at which tensors spill. This corrects the guess either way: to
  /// the size of the smallest that did, and to none.
  void vary_layouts() {
    const auto vtcm_bytes = static_cast<double>(target_.vtcm.usable_bytes * target_.cores);
    const auto share_of = [&](std::int64_t bytes) {
      return static_cast<double>(bytes) / vtcm_bytes;
    };
    const double guess = best_.choices.spilling_share;
    std::vector<double> shares;
    if (const std::vector<SpillInfo>& spills = best_.draft.schedule.spills; !spills.empty()) {
      const double smallest = share_of(std::ranges::min(spills, {}, &SpillInfo::bytes).bytes - 1);
      if (smallest < guess) {
        shares.push_back(smallest);
      }
    }
    if (share_of(best_.draft.largest_result_bytes) > guess) {
      shares.push_back(std::numeric_limits<double>::infinity());
    }
    for (const double share : shares) {
      Choices choices = best_.choices;
      choices.spilling_share = share;
      BuildResult draft = drafter_.build(choices, {.last_stage = Stage::lower});
      if (!have_same_layouts(draft.lowered, best_.draft.lowered)) {
        consider(counted(drafter_.plan(choices, std::move(draft))));
      }
    }
  }

  void vary_staging_and_order() {
    const auto with_staging = [&](double share) {
      Proposal proposal{best_.choices};
      proposal.choices.staging_share = share;
      return proposal;
    };
    if (best_.spills()) {
      expect({with_staging(kStagingShares[0]), with_staging(kStagingShares[1])});
    }
    for (const double share : kStagingShares) {
      if (best_.spills()) {
        try_proposal(with_staging(share));
      }
    }
    expect({});
    if (options_.optimisations.has(Optimisation::list_scheduling)) {
      Proposal reordered{best_.choices, [](const BuildResult& result) {
                           return result.lowered.applied[Optimisation::list_scheduling] > 0;
                         }};
      reordered.choices.list_scheduling = true;
      try_proposal(reordered);
    }
  }

  /// Narrows the f32 tensors around the spills, apart from those that would spill even so.
  void relax_precision() {
    if (!options_.relaxed_type || !best_.spills()) {
      return;
    }
    Choices choices = best_.choices;
    choices.narrowed = wide_near_spills(best_.draft);
    BuildResult draft = drafter_.build(choices, {.last_stage = Stage::schedule});
    if (const std::set<std::string> spilled = spilled_names(draft); !spilled.empty()) {
      std::erase_if(choices.narrowed,
                    [&](const std::string& name) { return spilled.contains(name); });
      draft = drafter_.build(choices, {.last_stage = Stage::schedule});
    }
    if (draft.schedule.spills.size() < best_.draft.schedule.spills.size()) {
      best_ = logged(drafter_.plan(choices, std::move(draft)));
    }
  }

  [[nodiscard]] bool needs_milp() const {
    return options_.placement == PlacementMethod::milp &&
           (best_.draft.schedule.placed_bytes > 0 || options_.dump_problem);
  }

  /// The MILP does not see that tiles read some bytes twice, so it must win on the real count.
  /// Returns its lower bound on the bytes moved.
  std::int64_t solve_placement() {
    const std::int64_t placed_bytes = best_.draft.schedule.placed_bytes;
    if (!needs_milp()) {
      return 0;
    }
    Choices choices = best_.choices;
    choices.placement = PlacementMethod::milp;
    // To dump the MILPs, partitioning's among them, the stages must pose them themselves.
    BuildResult draft{.last_stage = Stage::lower};
    if (!options_.dump_problem) {
      draft = {.last_stage = Stage::partition, .placed = drafter_.place_by_milp(best_)};
    }
    move_kernels(best_.draft, draft);
    draft = drafter_.build(choices,
                           {.last_stage = Stage::schedule, .dump_problem = options_.dump_problem},
                           std::move(draft));
    const std::int64_t least_placed_bytes = draft.schedule.least_placed_bytes;
    if (draft.schedule.placed_bytes == placed_bytes) {
      move_kernels(draft, best_.draft);
      return least_placed_bytes;
    }
    if (Plan solved = logged(drafter_.plan(choices, std::move(draft)));
        solved.draft.spill_traffic_bytes() <= best_.draft.spill_traffic_bytes() &&
        solved.ddr_bytes() <= best_.ddr_bytes() &&
        solved.cycles() <= best_.cycles() * kToleratedSlowdown) {
      best_ = std::move(solved);
    } else {
      move_kernels(solved.draft, best_.draft);
    }
    return least_placed_bytes;
  }

  Plan logged(Plan plan) {
    const Choices& choices = plan.choices;
    log_.debug(
        "draft {}: banded runs {}, slices {}, list scheduling {}, staging share {}, "
        "spilling share {:.2}: {} cycles, {} bytes spilled and filled",
        ++drafts_, choices.bands.size(), choices.slices, choices.list_scheduling,
        choices.staging_share, choices.spilling_share, plan.estimate.whole.range.expected_cycles,
        plan.draft.spill_traffic_bytes());
    return plan;
  }

  /// In kernels, as the search's budget counts them. `more_kernels` are added to the draft's.
  [[nodiscard]] std::int64_t work_of(const BuildResult& draft,
                                     std::int64_t more_kernels = 0) const {
    return (std::ssize(draft.schedule.kernels) + more_kernels + draft.tiles() / kTilesPerKernel) *
           ceil_div(target_.cores, kCoresPerKernel);
  }

  /// Counts the plan against the search's budget.
  Plan counted(Plan plan) {
    searched_kernels_ += work_of(plan.draft);
    return logged(std::move(plan));
  }

  /// Has helpers start on as many of the proposals as the budget is likely to allow. That also
  /// bounds the memory of the drafts that exist at once.
  void expect(std::vector<Proposal> proposals) {
    std::int64_t work = searched_kernels_;
    std::erase_if(proposals, [&](const Proposal& proposal) {
      std::int64_t banded_kernels = 0;
      for (const BandGroup& group : proposal.choices.bands) {
        banded_kernels += group.nodes * (group.bands - 1);
      }
      work +=
          work_of(best_.draft, proposal.choices.bands == best_.choices.bands ? 0 : banded_kernels);
      return work > kMostSearchedKernels;
    });
    drafter_.expect(has_work_left() ? proposals : std::vector<Proposal>{});
  }

  void expect_bands(const std::vector<std::vector<BandGroup>>& candidates) {
    std::vector<Proposal> proposals;
    for (auto groups = candidates.begin(); groups != candidates.end(); ++groups) {
      if (!was_tried(*groups) && std::find(candidates.begin(), groups, *groups) == groups) {
        proposals.push_back(with_bands(*groups));
      }
    }
    expect(std::move(proposals));
  }

  [[nodiscard]] bool has_work_left() const {
    return searched_kernels_ < kMostSearchedKernels &&
           best_.cycles() > kGoodEnough * static_cast<double>(least_cycles_);
  }

  /// Keeps the plan if it is the best so far. Returns its cycles.
  double consider(Plan plan) {
    const double cycles = plan.cycles();
    if (!plan.choices.bands.empty() && cycles < quickest_bands_cycles_) {
      quickest_bands_cycles_ = cycles;
      quickest_bands_ = plan.choices.bands;
    }
    if (penalised_cycles(plan) < penalised_cycles(best_) && !(must_fit_ && plan.spills())) {
      best_ = std::move(plan);
    }
    return cycles;
  }

  /// Returns its cycles, if work is left and it takes effect.
  double try_proposal(const Proposal& proposal) {
    std::optional<Plan> plan = has_work_left() ? drafter_.plan(proposal) : std::nullopt;
    return plan ? consider(counted(std::move(*plan))) : kUntried;
  }

  [[nodiscard]] Proposal with_bands(const std::vector<BandGroup>& groups) const {
    Proposal proposal{plain_};
    proposal.choices.bands = groups;
    proposal.choices.slices = slices_help_;
    return proposal;
  }

  [[nodiscard]] bool was_tried(const std::vector<BandGroup>& groups) const {
    return std::ranges::count(tried_, groups, &TimedBands::groups) > 0;
  }

  /// The first bands are tried even if no work is left.
  double try_bands(const std::vector<BandGroup>& groups) {
    if (was_tried(groups) || (tried_.size() > 1 && !has_work_left())) {
      return kUntried;
    }
    Plan plan = counted(drafter_.plan(with_bands(groups)).value());
    tried_.push_back(timed_bands(plan));
    return consider(std::move(plan));
  }

  void try_mixture() {
    TimedBands mixed = timed_bands(best_);
    for (const TimedBands& other : tried_) {
      mixed = mix_bands(mixed, other);
    }
    try_bands(mixed.groups);
  }

  /// A layer's cycles go to the first node of its name.
  [[nodiscard]] TimedBands timed_bands(const Plan& plan) const {
    const std::vector<LayerInfo>& layers = plan.draft.lowered.layers;
    std::map<std::string_view, std::int64_t> by_name;
    for (std::size_t layer = 0; layer < layers.size(); ++layer) {
      by_name[layers[layer].name] = plan.estimate.layers[layer].range.expected_cycles;
    }
    TimedBands timed{plan.choices.bands};
    for (const Node& node : graph_.nodes) {
      timed.node_cycles.push_back(std::exchange(by_name[node.name], 0));
    }
    return timed;
  }

  const Graph graph_;
  const Target& target_;
  const SearchOptions& options_;
  Drafter drafter_;
  Logger log_{"compiler.search"};
  int drafts_ = 0;
  std::int64_t searched_kernels_ = 0;
  Choices plain_;  // the choices that every search starts from
  Plan best_;
  bool must_fit_;                  // a model that fits without bands never spills
  std::int64_t least_cycles_ = 0;  // no plan is quicker
  std::vector<std::vector<BandGroup>> candidate_bands_;
  std::vector<TimedBands> tried_;
  bool slices_help_ = false;
  std::vector<BandGroup> quickest_bands_;  // even if a plan without any is quicker
  double quickest_bands_cycles_ = kUntried;
};

}  // namespace

SearchResult search_choices(const Graph& graph, const Target& target,
                            const SearchOptions& options) {
  return PlanSearch(graph, target, options).run();
}

}  // namespace vnpu::compiler
