#include "compiler/placement/placement.hpp"

#include <algorithm>

#include "compiler/placement/first_fit.hpp"

namespace vnpu::compiler {
namespace {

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

/// A stay that finds no address is given up.
Placement assign_addresses(const ResidencyProblem& problem, KeptGaps kept, int fill_lead) {
  std::vector<Stay> stays = stays_of(kept);
  std::ranges::stable_sort(stays, std::greater{},
                           [&](const Stay& stay) { return problem.tensors[stay.tensor].bytes; });
  Placement placement;
  FirstFit vtcm(problem.capacity_bytes.size());
  for (Stay& stay : stays) {
    const ResidencyTensor& tensor = problem.tensors[stay.tensor];
    const int lead = tensor.is_computed && stay.first_use == 0 ? 0 : fill_lead;
    const StepRange steps{std::max(tensor.uses[stay.first_use].first - lead, 0),
                          tensor.uses[stay.last_use].last};
    stay.address = vtcm.lowest_gap(steps, tensor.bytes);
    const auto capacity = problem.capacity_bytes.begin();
    if (stay.address + tensor.bytes <=
        *std::min_element(capacity + steps.first, capacity + steps.last + 1)) {
      vtcm.take(steps, stay.address, tensor.bytes);
      placement.stays.push_back(stay);
    } else {
      std::fill_n(kept[stay.tensor].begin() + stay.first_use, stay.last_use - stay.first_use,
                  false);
    }
  }
  placement.moved_bytes = moved_bytes(problem, kept);
  return placement;
}

}  // namespace

Placement place_tensors(const ResidencyProblem& problem, const VtcmTarget& /*vtcm*/,
                        const PlacementOptions& options) {
  const KeptGaps kept = keep_greedily(problem);
  Placement early = assign_addresses(problem, kept, options.fill_lead);
  Placement tight = assign_addresses(problem, kept, 0);
  return tight.moved_bytes < early.moved_bytes ? tight : early;
}

}  // namespace vnpu::compiler
