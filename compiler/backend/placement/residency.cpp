#include "compiler/backend/placement/residency.hpp"

#include <algorithm>

namespace vnpu::compiler {
namespace {

/// The steps that keeping `gap` adds to those that the tensor already holds.
StepRange added_steps(const ResidencyTensor& tensor, const std::vector<bool>& kept,
                      std::size_t gap) {
  const bool after_kept = gap > 0 && kept[gap - 1];
  const bool before_kept = gap + 1 < kept.size() && kept[gap + 1];
  return {after_kept ? tensor.uses[gap].last + 1 : tensor.uses[gap].first,
          before_kept ? tensor.uses[gap + 1].first - 1 : tensor.uses[gap + 1].last};
}

void occupy(std::vector<std::int64_t>& occupied, StepRange steps, std::int64_t bytes) {
  for (int step = steps.first; step <= steps.last; ++step) {
    occupied[step] += bytes;
  }
}

}  // namespace

std::int64_t least_during(const std::vector<std::int64_t>& by_step, StepRange steps) {
  return *std::min_element(by_step.begin() + steps.first, by_step.begin() + steps.last + 1);
}

KeptGaps none_kept(const ResidencyProblem& problem) {
  KeptGaps kept;
  kept.reserve(problem.tensors.size());
  for (const ResidencyTensor& tensor : problem.tensors) {
    kept.emplace_back(tensor.gap_count());
  }
  return kept;
}

std::int64_t moved_bytes(const ResidencyTensor& tensor, const std::vector<bool>& kept) {
  const std::int64_t fills = std::count(kept.begin(), kept.end(), false);
  return tensor.bytes * (fills + (tensor.is_computed && fills > 0 ? 1 : 0));
}

std::int64_t moved_bytes(const ResidencyProblem& problem, const KeptGaps& kept) {
  std::int64_t bytes = 0;
  for (std::size_t index = 0; index < kept.size(); ++index) {
    bytes += moved_bytes(problem.tensors[index], kept[index]);
  }
  return bytes;
}

void occupy_gaps(const ResidencyTensor& tensor, const std::vector<bool>& kept, int sign,
                 std::vector<std::int64_t>& by_step) {
  int counted = -1;  // the last step
  for (int gap = 0; gap < tensor.gap_count(); ++gap) {
    if (kept[gap]) {
      const StepRange steps = tensor.around(gap);
      occupy(by_step, {std::max(steps.first, counted + 1), steps.last}, sign * tensor.bytes);
      counted = steps.last;
    }
  }
}

std::vector<std::int64_t> occupied_bytes(const ResidencyProblem& problem, const KeptGaps& kept) {
  std::vector<std::int64_t> occupied(problem.capacity_bytes.size());
  for (std::size_t index = 0; index < kept.size(); ++index) {
    occupy_gaps(problem.tensors[index], kept[index], 1, occupied);
  }
  return occupied;
}

KeptGaps keep_greedily(const ResidencyProblem& problem) {
  struct Gap {
    std::size_t tensor;
    std::size_t index;
    double worth;
  };
  KeptGaps kept = none_kept(problem);
  std::vector<Gap> gaps;
  for (std::size_t index = 0; index < kept.size(); ++index) {
    const ResidencyTensor& tensor = problem.tensors[index];
    for (std::size_t gap = 0; gap < kept[index].size(); ++gap) {
      const double transfers =
          1 + (tensor.is_computed ? 1.0 / static_cast<double>(kept[index].size()) : 0);
      gaps.push_back(
          {index, gap, transfers / (tensor.uses[gap + 1].last - tensor.uses[gap].first)});
    }
  }
  std::ranges::stable_sort(gaps, std::greater{}, [&](const Gap& gap) {
    return std::pair(gap.worth, problem.tensors[gap.tensor].bytes);
  });

  std::vector<std::int64_t> occupied(problem.capacity_bytes.size());
  for (const Gap& gap : gaps) {
    const ResidencyTensor& tensor = problem.tensors[gap.tensor];
    const StepRange steps = added_steps(tensor, kept[gap.tensor], gap.index);
    bool fits = true;
    for (int step = steps.first; fits && step <= steps.last; ++step) {
      fits = occupied[step] + tensor.bytes <= problem.capacity_bytes[step];
    }
    if (fits) {
      occupy(occupied, steps, tensor.bytes);
      kept[gap.tensor][gap.index] = true;
    }
  }
  return kept;
}

}  // namespace vnpu::compiler
