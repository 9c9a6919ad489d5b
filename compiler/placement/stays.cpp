#include "compiler/placement/stays.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <queue>

#include "compiler/placement/packer.hpp"

namespace vnpu::compiler {
namespace {

/// Of the search around one stay that first fit could not place.
constexpr std::int64_t kQuickWork = 8'000;
constexpr std::int64_t kThoroughWork = 100'000;
constexpr std::size_t kMostVictims = 3;

enum class StayOrder : std::uint8_t { longest_first, largest_first };

StepRange steps_of(const ResidencyProblem& problem, const Stay& stay) {
  const std::vector<StepRange>& uses = problem.tensors[stay.tensor].uses;
  return {uses[stay.first_use].first, uses[stay.last_use].last};
}

/// One try at packing the stays: first fit in some order, then repairs.
class StayPacking {
 public:
  StayPacking(const ResidencyProblem& problem, const BlockSpace& space, int fill_lead)
      : problem_(&problem), fill_lead_(fill_lead), packer_(problem.capacity_bytes, space) {}

  void fit_all(std::vector<Stay> stays, StayOrder order, bool with_leads);
  void repair(const std::vector<std::int64_t>& occupied, PackingEffort effort);
  void add_leads();
  void stagger_banks() { packer_.stagger_banks(); }

  [[nodiscard]] bool is_complete() const { return homeless_.empty(); }
  [[nodiscard]] Placement placement() const;

 private:
  /// For how many steps before its first use a stay should have its addresses.
  [[nodiscard]] int lead_of(const Stay& stay) const {
    const ResidencyTensor& tensor = problem_->tensors[stay.tensor];
    return tensor.is_computed && stay.first_use == 0 ? tensor.overlapped_steps : fill_lead_;
  }
  int add(const Stay& stay, int lead);
  void fit(Stay stay);
  bool displace_cheaper(int id, std::int64_t work);
  void give_up_a_gap(Stay stay, const std::vector<std::int64_t>& occupied);
  void use_what_is_left();
  [[nodiscard]] std::int64_t loss(const Stay& stay, int gaps) const;
  [[nodiscard]] std::int64_t worth(int id) const {
    return loss(stays_[id], stays_[id].last_use - stays_[id].first_use);
  }

  const ResidencyProblem* problem_;
  int fill_lead_;
  Packer packer_;
  std::vector<Stay> stays_;                                     // by the packer's number
  std::priority_queue<std::pair<std::int64_t, int>> homeless_;  // worth and number
};

void StayPacking::fit_all(std::vector<Stay> stays, StayOrder order, bool with_leads) {
  std::ranges::stable_sort(stays, std::greater{}, [&](const Stay& stay) {
    const StepRange steps = steps_of(*problem_, stay);
    const std::int64_t life = steps.last - steps.first;
    const std::int64_t bytes = problem_->tensors[stay.tensor].bytes;
    return order == StayOrder::longest_first ? std::pair(life, bytes) : std::pair(bytes, life);
  });
  for (const Stay& stay : stays) {
    const int lead = with_leads ? lead_of(stay) : 0;
    if (lead == 0 || !packer_.fit(add(stay, lead))) {
      fit(stay);
    }
  }
}

/// Each stay that has no address moves others, takes the place of a cheaper one, or is cut in two.
void StayPacking::repair(const std::vector<std::int64_t>& occupied, PackingEffort effort) {
  const bool is_thorough = effort == PackingEffort::thorough;
  const std::int64_t work = is_thorough ? kThoroughWork : kQuickWork;
  while (!homeless_.empty()) {
    const int id = homeless_.top().second;
    homeless_.pop();
    if (!packer_.fit(id) && !packer_.squeeze(id, work) &&
        !displace_cheaper(id, is_thorough ? work : 0)) {
      give_up_a_gap(stays_[id], occupied);
    }
  }
  use_what_is_left();
}

/// Moves each stay to where it has its lead, if that is free.
void StayPacking::add_leads() {
  for (int id = 0, count = static_cast<int>(stays_.size()); id < count; ++id) {
    const Stay stay = stays_[id];
    if (const std::int64_t address = packer_.address(id);
        address != kNoAddress && lead_of(stay) > 0) {
      packer_.remove(id);
      if (!packer_.fit(add(stay, lead_of(stay)))) {
        packer_.fit(id, address);
      }
    }
  }
}

Placement StayPacking::placement() const {
  Placement placement;
  for (int id = 0; id < std::ssize(stays_); ++id) {
    if (packer_.address(id) != kNoAddress) {
      placement.stays.push_back(stays_[id]);
      placement.stays.back().address = packer_.address(id);
    }
  }
  placement.moved_bytes = moved_bytes(*problem_, gaps_of(*problem_, placement.stays));
  return placement;
}

int StayPacking::add(const Stay& stay, int lead) {
  const StepRange steps = steps_of(*problem_, stay);
  stays_.push_back(stay);
  return packer_.add(
      {{std::max(steps.first - lead, 0), steps.last}, problem_->tensors[stay.tensor].bytes});
}

void StayPacking::fit(Stay stay) {
  if (const int id = add(stay, 0); !packer_.fit(id)) {
    homeless_.emplace(worth(id), id);
  }
}

bool StayPacking::displace_cheaper(int id, std::int64_t work) {
  std::vector<TakenRange> victims = packer_.neighbours(id);
  std::erase_if(victims,
                [&](const TakenRange& range) { return worth(range.owner) >= loss(stays_[id], 1); });
  std::ranges::stable_sort(victims, {},
                           [&](const TakenRange& range) { return worth(range.owner); });
  for (std::size_t index = 0; index < victims.size(); ++index) {
    const TakenRange& victim = victims[index];
    packer_.remove(victim.owner);
    if (packer_.fit(id) || (work > 0 && index < kMostVictims && packer_.squeeze(id, work))) {
      fit(stays_[victim.owner]);
      return true;
    }
    packer_.fit(victim.owner, victim.address);
  }
  return false;
}

/// The gap with the step that has least to spare.
void StayPacking::give_up_a_gap(Stay stay, const std::vector<std::int64_t>& occupied) {
  const ResidencyTensor& tensor = problem_->tensors[stay.tensor];
  std::pair tightest(std::numeric_limits<std::int64_t>::max(), 0);
  for (int gap = stay.first_use; gap < stay.last_use; ++gap) {
    for (int step = tensor.around(gap).first; step <= tensor.around(gap).last; ++step) {
      tightest = std::min(tightest, {problem_->capacity_bytes[step] - occupied[step], gap});
    }
  }
  for (const Stay& piece : {Stay{stay.tensor, stay.first_use, tightest.second},
                            Stay{stay.tensor, tightest.second + 1, stay.last_use}}) {
    if (piece.first_use < piece.last_use) {
      fit(piece);
    }
  }
}

/// What was given up may have made room for gaps that residency did not keep.
void StayPacking::use_what_is_left() {
  KeptGaps kept = gaps_of(*problem_, placement().stays);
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

/// The bytes that giving up `gaps` of a stay's gaps would move.
std::int64_t StayPacking::loss(const Stay& stay, int gaps) const {
  const ResidencyTensor& tensor = problem_->tensors[stay.tensor];
  const bool avoids_spill =
      tensor.is_computed && stay.last_use - stay.first_use == tensor.gap_count();
  return tensor.bytes * (gaps + (avoids_spill ? 1 : 0));
}

/// Bytes moved; then the top of the stays, summed over the steps, since tiles are staged above it.
std::pair<std::int64_t, std::int64_t> demerit_of(const ResidencyProblem& problem,
                                                 const Placement& placement) {
  std::vector<std::int64_t> tops(problem.capacity_bytes.size());
  for (const Stay& stay : placement.stays) {
    const StepRange steps = steps_of(problem, stay);
    for (int step = steps.first; step <= steps.last; ++step) {
      tops[step] = std::max(tops[step], stay.address + problem.tensors[stay.tensor].bytes);
    }
  }
  return {placement.moved_bytes, std::accumulate(tops.begin(), tops.end(), std::int64_t{0})};
}

StayPacking& best_of(const ResidencyProblem& problem, std::vector<StayPacking>& tries) {
  std::vector<std::pair<std::int64_t, std::int64_t>> demerits;
  demerits.reserve(tries.size());
  for (const StayPacking& each : tries) {
    demerits.push_back(demerit_of(problem, each.placement()));
  }
  return tries[std::ranges::min_element(demerits) - demerits.begin()];
}

}  // namespace

std::vector<Stay> stays_of(const KeptGaps& kept) {
  std::vector<Stay> stays;
  for (int tensor = 0; tensor < std::ssize(kept); ++tensor) {
    for (int gap = 0; gap < std::ssize(kept[tensor]); ++gap) {
      if (kept[tensor][gap] && gap > 0 && kept[tensor][gap - 1]) {
        stays.back().last_use = gap + 1;
      } else if (kept[tensor][gap]) {
        stays.push_back({tensor, gap, gap + 1});
      }
    }
  }
  return stays;
}

KeptGaps gaps_of(const ResidencyProblem& problem, const std::vector<Stay>& stays) {
  KeptGaps kept = none_kept(problem);
  for (const Stay& stay : stays) {
    std::fill_n(kept[stay.tensor].begin() + stay.first_use, stay.last_use - stay.first_use, true);
  }
  return kept;
}

Placement address_stays(const ResidencyProblem& problem, const KeptGaps& kept,
                        const BlockSpace& space, int fill_lead, PackingEffort effort) {
  const std::vector<Stay> stays = stays_of(kept);
  const std::vector<std::int64_t> occupied = occupied_bytes(problem, kept);
  std::vector<StayPacking> tries;
  const auto try_orders = [&](bool with_leads) {
    for (const StayOrder order : {StayOrder::longest_first, StayOrder::largest_first}) {
      tries.emplace_back(problem, space, fill_lead).fit_all(stays, order, with_leads);
    }
  };
  const auto any_complete = [&] { return std::ranges::any_of(tries, &StayPacking::is_complete); };
  try_orders(true);
  const bool has_all_leads = any_complete();
  if (!has_all_leads) {
    try_orders(false);
  }
  if (effort == PackingEffort::quick && !any_complete()) {
    best_of(problem, tries).repair(occupied, effort);
  } else if (effort == PackingEffort::thorough && !any_complete()) {
    for (StayPacking& each : tries) {
      each.repair(occupied, effort);
    }
  }
  StayPacking& best = best_of(problem, tries);
  if (!has_all_leads) {
    best.add_leads();
  }
  if (effort != PackingEffort::first_fit) {
    best.stagger_banks();
  }
  return best.placement();
}

std::string stays_fault(const ResidencyProblem& problem, const BlockSpace& space,
                        const std::vector<Stay>& stays) {
  PackingProblem packing{.ceiling_bytes = problem.capacity_bytes, .space = space};
  Addresses addresses;
  for (const Stay& stay : stays) {
    packing.buffers.push_back({steps_of(problem, stay), problem.tensors[stay.tensor].bytes});
    addresses.push_back(stay.address);
  }
  return packing_fault(packing, addresses);
}

}  // namespace vnpu::compiler
