#include "compiler/backend/placement/placement.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "compiler/backend/placement/joint_milp.hpp"
#include "compiler/backend/placement/live_ranges.hpp"
#include "compiler/backend/placement/residency_milp.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

BlockSpace space_of(const VtcmTarget& vtcm) {
  return {.page_bytes = vtcm.page_bytes,
          .row_bytes = std::max<std::int64_t>(vtcm.banks * vtcm.line_bytes, 1),
          .block_bytes = kVtcmBlockBytes};
}

void require_valid(const ResidencyProblem& problem, const BlockSpace& space,
                   const Placement& placement) {
  if (const std::string fault = live_range_fault(problem, space, placement.live_ranges);
      !fault.empty()) {
    throw InternalError("placement in VTCM is not valid: " + fault);
  }
}

}  // namespace

Placement improve_by_milp(const ResidencyProblem& problem, const VtcmTarget& vtcm,
                          const PlacementOptions& options, Placement greedy) {
  const BlockSpace space = space_of(vtcm);
  Placement best = std::move(greedy);
  const auto consider = [&](Placement placement) {
    if (placement.moved_bytes < best.moved_bytes) {
      best = std::move(placement);
    }
  };
  const SolvedResidency solved =
      solve_residency(problem, keep_greedily(problem), options.dump_problem);
  std::int64_t least_moved_bytes = solved.least_moved_bytes;
  if (best.moved_bytes > moved_bytes(problem, solved.kept)) {
    consider(address_live_ranges(
        problem, solved.kept, space,
        options.backtracking ? PackingEffort::thorough : PackingEffort::first_fit));
  }
  if (best.moved_bytes > least_moved_bytes) {
    if (std::optional<Placement> joint =
            solve_jointly(problem, space, best, options.dump_problem)) {
      least_moved_bytes = std::max(least_moved_bytes, joint->least_moved_bytes);
      consider(std::move(*joint));
    }
  }
  best.least_moved_bytes = least_moved_bytes;
  require_valid(problem, space, best);
  return best;
}

Placement place_tensors(const ResidencyProblem& problem, const VtcmTarget& vtcm,
                        const PlacementOptions& options) {
  const BlockSpace space = space_of(vtcm);
  Placement placement =
      address_live_ranges(problem, keep_greedily(problem), space,
                          options.backtracking ? PackingEffort::quick : PackingEffort::first_fit);
  require_valid(problem, space, placement);
  return options.method == PlacementMethod::milp
             ? improve_by_milp(problem, vtcm, options, std::move(placement))
             : placement;
}

}  // namespace vnpu::compiler
