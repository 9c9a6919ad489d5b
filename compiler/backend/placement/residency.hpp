// Which tensors stay in VTCM between their uses, as a plain problem.
#pragma once

#include <cstdint>
#include <vector>

namespace vnpu::compiler {

/// Steps, both included.
struct StepRange {
  int first = 0;
  int last = 0;

  bool operator==(const StepRange&) const = default;
};

constexpr bool overlap(StepRange one, StepRange other) {
  return one.first <= other.last && other.first <= one.last;
}

/// The least of `by_step` over `steps`.
std::int64_t least_during(const std::vector<std::int64_t>& by_step, StepRange steps);

/// A tensor is kept or not over each gap between two of its uses. It takes `bytes` of VTCM during
/// a kept gap and during the uses on both sides of it. Any other use streams it, and takes none.
/// Each gap that is not kept costs a fill of `bytes`; if there is any, a computed tensor also costs
/// one spill of `bytes`.
struct ResidencyTensor {
  std::int64_t bytes = 0;
  bool is_computed = false;     // by its first use; otherwise it starts in DDR
  std::vector<StepRange> uses;  // rising and disjoint
  int overlapped_steps = 0;     // before its first use, that may still run when it is computed

  [[nodiscard]] int gap_count() const {
    return uses.empty() ? 0 : static_cast<int>(uses.size()) - 1;
  }
  /// A gap with the uses on both sides of it.
  [[nodiscard]] StepRange around(int gap) const { return {uses[gap].first, uses[gap + 1].last}; }
};

struct ResidencyProblem {
  std::vector<ResidencyTensor> tensors;
  std::vector<std::int64_t> capacity_bytes;  // by step
};

/// By tensor and gap.
using KeptGaps = std::vector<std::vector<bool>>;

KeptGaps none_kept(const ResidencyProblem& problem);

/// Bytes spilled and filled.
std::int64_t moved_bytes(const ResidencyProblem& problem, const KeptGaps& kept);
std::int64_t moved_bytes(const ResidencyTensor& tensor, const std::vector<bool>& kept);
/// Adds `sign` times what a tensor occupies to `by_step`.
void occupy_gaps(const ResidencyTensor& tensor, const std::vector<bool>& kept, int sign,
                 std::vector<std::int64_t>& by_step);
/// By step.
std::vector<std::int64_t> occupied_bytes(const ResidencyProblem& problem, const KeptGaps& kept);

/// Keeps gaps while they fit, those first that save the most for the time that they hold VTCM.
KeptGaps keep_greedily(const ResidencyProblem& problem);

}  // namespace vnpu::compiler
