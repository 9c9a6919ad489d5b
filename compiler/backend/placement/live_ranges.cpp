#include "compiler/backend/placement/live_ranges.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <queue>

#include "compiler/backend/placement/packer.hpp"

namespace vnpu::compiler {
namespace {

/// Of the search around one live range that first fit could not place.
constexpr std::int64_t kQuickWork = 8'000;
constexpr std::int64_t kThoroughWork = 100'000;
constexpr std::size_t kMostVictims = 3;
/// Where space allows, a live range that begins with a fill has its addresses for this many earlier
/// steps too, so that the fill can overlap them.
constexpr int kFillLead = 1;

enum class RangeOrder : std::uint8_t { longest_first, largest_first };

StepRange steps_of(const ResidencyProblem& problem, const LiveRange& range) {
  const std::vector<StepRange>& uses = problem.tensors[range.tensor].uses;
  return {uses[range.first_use].first, uses[range.last_use].last};
}

/// One try at packing the live ranges: first fit in some order, then repairs.
class RangePacking {
 public:
  RangePacking(const ResidencyProblem& problem, const BlockSpace& space)
      : problem_(&problem), packer_(problem.capacity_bytes, space) {}

  void fit_all(std::vector<LiveRange> ranges, RangeOrder order, bool with_leads);
  void repair(const std::vector<std::int64_t>& occupied, PackingEffort effort);
  void add_leads();
  void stagger_banks() { packer_.stagger_banks(); }

  [[nodiscard]] bool is_complete() const { return homeless_.empty(); }
  [[nodiscard]] Placement placement() const;

 private:
  /// For how many steps before its first use a live range should have its addresses.
  [[nodiscard]] int lead_of(const LiveRange& range) const {
    const ResidencyTensor& tensor = problem_->tensors[range.tensor];
    return tensor.is_computed && range.first_use == 0 ? tensor.overlapped_steps : kFillLead;
  }
  int add(const LiveRange& range, int lead);
  void fit(LiveRange range);
  bool displace_cheaper(int id, std::int64_t work, AddressSearches& searches);
  void give_up_a_gap(LiveRange range, const std::vector<std::int64_t>& occupied);
  void use_what_is_left();
  [[nodiscard]] std::int64_t loss(const LiveRange& range, int gaps) const;
  [[nodiscard]] std::int64_t worth(int id) const {
    return loss(ranges_[id], ranges_[id].last_use - ranges_[id].first_use);
  }

  const ResidencyProblem* problem_;
  Packer packer_;
  std::vector<LiveRange> ranges_;                               // by the packer's number
  std::priority_queue<std::pair<std::int64_t, int>> homeless_;  // worth and number
};

void RangePacking::fit_all(std::vector<LiveRange> ranges, RangeOrder order, bool with_leads) {
  std::ranges::stable_sort(ranges, std::greater{}, [&](const LiveRange& range) {
    const StepRange steps = steps_of(*problem_, range);
    const std::int64_t life = steps.last - steps.first;
    const std::int64_t bytes = problem_->tensors[range.tensor].bytes;
    return order == RangeOrder::longest_first ? std::pair(life, bytes) : std::pair(bytes, life);
  });
  for (const LiveRange& range : ranges) {
    const int lead = with_leads ? lead_of(range) : 0;
    if (lead == 0 || !packer_.fit(add(range, lead))) {
      fit(range);
    }
  }
}

/// Each live range that has no address moves others, takes the place of a cheaper one, or is cut in
/// two.
void RangePacking::repair(const std::vector<std::int64_t>& occupied, PackingEffort effort) {
  const bool is_thorough = effort == PackingEffort::thorough;
  const std::int64_t work = is_thorough ? kThoroughWork : kQuickWork;
  AddressSearches searches;
  while (!homeless_.empty()) {
    const int id = homeless_.top().second;
    homeless_.pop();
    if (!packer_.fit(id) && !packer_.squeeze(id, work, searches) &&
        !displace_cheaper(id, is_thorough ? work : 0, searches)) {
      give_up_a_gap(ranges_[id], occupied);
    }
  }
  use_what_is_left();
}

/// Moves each live range to where it has its lead, if that is free.
void RangePacking::add_leads() {
  for (int id = 0, count = static_cast<int>(ranges_.size()); id < count; ++id) {
    const LiveRange range = ranges_[id];
    if (const std::int64_t address = packer_.address(id);
        address != kNoAddress && lead_of(range) > 0) {
      packer_.remove(id);
      if (!packer_.fit(add(range, lead_of(range)))) {
        packer_.fit(id, address);
      }
    }
  }
}

Placement RangePacking::placement() const {
  Placement placement;
  for (int id = 0; id < std::ssize(ranges_); ++id) {
    if (packer_.address(id) != kNoAddress) {
      placement.live_ranges.push_back(ranges_[id]);
      placement.live_ranges.back().address = packer_.address(id);
    }
  }
  placement.moved_bytes = moved_bytes(*problem_, gaps_of(*problem_, placement.live_ranges));
  return placement;
}

int RangePacking::add(const LiveRange& range, int lead) {
  const StepRange steps = steps_of(*problem_, range);
  ranges_.push_back(range);
  return packer_.add(
      {{std::max(steps.first - lead, 0), steps.last}, problem_->tensors[range.tensor].bytes});
}

void RangePacking::fit(LiveRange range) {
  if (const int id = add(range, 0); !packer_.fit(id)) {
    homeless_.emplace(worth(id), id);
  }
}

bool RangePacking::displace_cheaper(int id, std::int64_t work, AddressSearches& searches) {
  std::vector<TakenRange> victims = packer_.neighbours(id);
  std::erase_if(
      victims, [&](const TakenRange& range) { return worth(range.owner) >= loss(ranges_[id], 1); });
  std::ranges::stable_sort(victims, {},
                           [&](const TakenRange& range) { return worth(range.owner); });
  for (std::size_t index = 0; index < victims.size(); ++index) {
    const TakenRange& victim = victims[index];
    packer_.remove(victim.owner);
    if (packer_.fit(id) ||
        (work > 0 && index < kMostVictims && packer_.squeeze(id, work, searches))) {
      fit(ranges_[victim.owner]);
      return true;
    }
    packer_.fit(victim.owner, victim.address);
  }
  return false;
}

/// The gap with the step that has least to spare.
void RangePacking::give_up_a_gap(LiveRange range, const std::vector<std::int64_t>& occupied) {
  const ResidencyTensor& tensor = problem_->tensors[range.tensor];
  std::pair tightest(std::numeric_limits<std::int64_t>::max(), 0);
  for (int gap = range.first_use; gap < range.last_use; ++gap) {
    for (int step = tensor.around(gap).first; step <= tensor.around(gap).last; ++step) {
      tightest = std::min(tightest, {problem_->capacity_bytes[step] - occupied[step], gap});
    }
  }
  for (const LiveRange& piece : {LiveRange{range.tensor, range.first_use, tightest.second},
                                 LiveRange{range.tensor, tightest.second + 1, range.last_use}}) {
    if (piece.first_use < piece.last_use) {
      fit(piece);
    }
  }
}

/// What was given up may have made room for gaps that residency did not keep.
void RangePacking::use_what_is_left() {
  KeptGaps kept = gaps_of(*problem_, placement().live_ranges);
  for (int tensor = 0; tensor < std::ssize(kept); ++tensor) {
    std::vector<bool>& gaps = kept[tensor];
    for (int gap = 0; gap < std::ssize(gaps); ++gap) {
      const bool is_alone = !gaps[gap] && (gap == 0 || !gaps[gap - 1]) &&
                            (gap + 1 == std::ssize(gaps) || !gaps[gap + 1]);
      if (is_alone) {
        gaps[gap] = packer_.fit(add({tensor, gap, gap + 1}, 0));
      }
    }
  }
}

/// The bytes that giving up `gaps` of a live range's gaps would move.
std::int64_t RangePacking::loss(const LiveRange& range, int gaps) const {
  const ResidencyTensor& tensor = problem_->tensors[range.tensor];
  const bool avoids_spill =
      tensor.is_computed && range.last_use - range.first_use == tensor.gap_count();
  return tensor.bytes * (gaps + (avoids_spill ? 1 : 0));
}

/// Bytes moved; then the top of the live ranges, summed over the steps, since tiles are staged
/// above it.
std::pair<std::int64_t, std::int64_t> penalty_of(const ResidencyProblem& problem,
                                                 const Placement& placement) {
  std::vector<std::int64_t> tops(problem.capacity_bytes.size());
  for (const LiveRange& range : placement.live_ranges) {
    const StepRange steps = steps_of(problem, range);
    for (int step = steps.first; step <= steps.last; ++step) {
      tops[step] = std::max(tops[step], range.address + problem.tensors[range.tensor].bytes);
    }
  }
  return {placement.moved_bytes, std::accumulate(tops.begin(), tops.end(), std::int64_t{0})};
}

RangePacking& best_of(const ResidencyProblem& problem, std::vector<RangePacking>& tries) {
  std::vector<std::pair<std::int64_t, std::int64_t>> penalties;
  penalties.reserve(tries.size());
  for (const RangePacking& each : tries) {
    penalties.push_back(penalty_of(problem, each.placement()));
  }
  return tries[std::ranges::min_element(penalties) - penalties.begin()];
}

}  // namespace

std::vector<LiveRange> live_ranges_of(const KeptGaps& kept) {
  std::vector<LiveRange> ranges;
  for (int tensor = 0; tensor < std::ssize(kept); ++tensor) {
    for (int gap = 0; gap < std::ssize(kept[tensor]); ++gap) {
      if (kept[tensor][gap] && gap > 0 && kept[tensor][gap - 1]) {
        ranges.back().last_use = gap + 1;
      } else if (kept[tensor][gap]) {
        ranges.push_back({tensor, gap, gap + 1});
      }
    }
  }
  return ranges;
}

KeptGaps gaps_of(const ResidencyProblem& problem, const std::vector<LiveRange>& ranges) {
  KeptGaps kept = none_kept(problem);
  for (const LiveRange& range : ranges) {
    std::fill_n(kept[range.tensor].begin() + range.first_use, range.last_use - range.first_use,
                true);
  }
  return kept;
}

Placement address_live_ranges(const ResidencyProblem& problem, const KeptGaps& kept,
                              const BlockSpace& space, PackingEffort effort) {
  const std::vector<LiveRange> ranges = live_ranges_of(kept);
  const std::vector<std::int64_t> occupied = occupied_bytes(problem, kept);
  std::vector<RangePacking> tries;
  const auto try_orders = [&](bool with_leads) {
    for (const RangeOrder order : {RangeOrder::longest_first, RangeOrder::largest_first}) {
      tries.emplace_back(problem, space).fit_all(ranges, order, with_leads);
    }
  };
  const auto any_complete = [&] { return std::ranges::any_of(tries, &RangePacking::is_complete); };
  try_orders(true);
  const bool has_all_leads = any_complete();
  if (!has_all_leads) {
    try_orders(false);
  }
  if (effort == PackingEffort::quick && !any_complete()) {
    best_of(problem, tries).repair(occupied, effort);
  } else if (effort == PackingEffort::thorough && !any_complete()) {
    for (RangePacking& each : tries) {
      each.repair(occupied, effort);
    }
  }
  RangePacking& best = best_of(problem, tries);
  if (!has_all_leads) {
    best.add_leads();
  }
  if (effort != PackingEffort::first_fit) {
    best.stagger_banks();
  }
  return best.placement();
}

std::string live_range_fault(const ResidencyProblem& problem, const BlockSpace& space,
                             const std::vector<LiveRange>& ranges) {
  PackingProblem packing{.ceiling_bytes = problem.capacity_bytes, .space = space};
  Addresses addresses;
  for (const LiveRange& range : ranges) {
    packing.buffers.push_back({steps_of(problem, range), problem.tensors[range.tensor].bytes});
    addresses.push_back(range.address);
  }
  return packing_fault(packing, addresses);
}

}  // namespace vnpu::compiler
