#include "compiler/backend/placement/first_fit.hpp"

#include <algorithm>

namespace vnpu::compiler {
namespace {

/// Short periods suit short lifetimes; few periods bound the cost of long ones.
constexpr std::size_t kLeastPeriodSteps = 32;
constexpr std::size_t kMostPeriods = 128;

}  // namespace

std::int64_t lowest_clear(const std::vector<TakenRange>& taken, const BlockSpace& space,
                          std::int64_t address, std::int64_t bytes) {
  address = space.within_page(address, bytes);
  for (const TakenRange& range : taken) {
    if (address + bytes <= range.address) {
      break;
    }
    if (address < range.address + range.bytes) {
      address = space.within_page(range.address + range.bytes, bytes);
    }
  }
  return address;
}

FirstFit::FirstFit(std::size_t steps)
    : period_steps_(static_cast<int>(std::max(kLeastPeriodSteps, steps / kMostPeriods))),
      periods_(steps / period_steps_ + 1) {}

std::int64_t FirstFit::lowest_gap(StepRange steps, std::int64_t bytes) const {
  return lowest_clear(taken_during(steps), {}, 0, bytes);
}

std::vector<TakenRange> FirstFit::taken_during(StepRange steps) const {
  constexpr std::size_t kUsualRanges = 32;
  std::vector<TakenRange> taken;
  taken.reserve(kUsualRanges);
  for (int period = steps.first / period_steps_; period <= steps.last / period_steps_; ++period) {
    const std::ptrdiff_t merged = std::ssize(taken);
    for (const TakenRange& range : periods_[period]) {
      // A range counts in the period in which it first meets `steps`.
      if (overlap(range.steps, steps) &&
          std::max(range.steps.first, steps.first) >= period * period_steps_) {
        taken.push_back(range);
      }
    }
    std::ranges::inplace_merge(taken, taken.begin() + merged, {}, &TakenRange::address);
  }
  return taken;
}

void FirstFit::take(StepRange steps, std::int64_t address, std::int64_t bytes, int owner) {
  for (int period = steps.first / period_steps_; period <= steps.last / period_steps_; ++period) {
    std::vector<TakenRange>& ranges = periods_[period];
    ranges.insert(std::ranges::upper_bound(ranges, address, {}, &TakenRange::address),
                  {steps, address, bytes, owner});
  }
}

void FirstFit::release(StepRange steps, int owner) {
  for (int period = steps.first / period_steps_; period <= steps.last / period_steps_; ++period) {
    std::erase_if(periods_[period], [&](const TakenRange& range) { return range.owner == owner; });
  }
}

}  // namespace vnpu::compiler
