#include "compiler/placement/first_fit.hpp"

#include <algorithm>

namespace vnpu::compiler {

std::int64_t FirstFit::lowest_gap(StepRange steps, std::int64_t bytes) const {
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges;
  for (int step = steps.first; step <= steps.last; ++step) {
    ranges.insert(ranges.end(), taken_[step].begin(), taken_[step].end());
  }
  std::ranges::sort(ranges);
  std::int64_t address = 0;
  for (const auto& [begin, end] : ranges) {
    if (address + bytes <= begin) {
      break;
    }
    address = std::max(address, end);
  }
  return address;
}

void FirstFit::take(StepRange steps, std::int64_t address, std::int64_t bytes) {
  for (int step = steps.first; step <= steps.last; ++step) {
    taken_[step].emplace_back(address, address + bytes);
  }
}

}  // namespace vnpu::compiler
