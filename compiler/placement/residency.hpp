#pragma once

#include <cstdint>
#include <vector>

// Which tensors stay in VTCM between their uses, as a plain problem.

namespace vnpu::compiler {

/// Steps, both included.
struct StepRange {
  int first = 0;
  int last = 0;
};

/// A tensor is kept or not over each gap between two of its uses. It takes `bytes` of VTCM during
/// a kept gap and during the uses on both sides of it. Any other use streams it, and takes none.
/// Each gap that is not kept costs a fill of `bytes`; if there is any, a computed tensor also costs
/// one spill of `bytes`.
struct ResidencyTensor {
  std::int64_t bytes = 0;
  bool is_computed = false;     // by its first use; otherwise it starts in DDR
  std::vector<StepRange> uses;  // rising and disjoint
};

struct ResidencyProblem {
  std::vector<ResidencyTensor> tensors;
  std::vector<std::int64_t> capacity_bytes;  // by step
};

/// By tensor and gap.
using KeptGaps = std::vector<std::vector<bool>>;

/// Bytes spilled and filled.
std::int64_t moved_bytes(const ResidencyProblem& problem, const KeptGaps& kept);
/// By step.
std::vector<std::int64_t> occupied_bytes(const ResidencyProblem& problem, const KeptGaps& kept);

/// Keeps gaps while they fit, those first that save the most for the time that they hold VTCM.
KeptGaps keep_greedily(const ResidencyProblem& problem);

}  // namespace vnpu::compiler
