#pragma once

#include "spec/commands/footprint.hpp"
#include "spec/registers/structures.h"
#include "spec/support/arithmetic.hpp"
#include "spec/support/error.hpp"
#include "testbench/hazards/hazard_detector.hpp"

// The bytes that commands and descriptors touch, for checkers that take whatever firmware wrote.

namespace vnpu::testbench {

/// Empty if the addresses are too wild to follow. The device then raises an error of its own.
inline Footprint footprint_or_none(const Command& command, const VectorProgram* staged) try {
  return footprint_of(command, staged);
} catch (const InputError&) {
  return {};
}

inline Footprint descriptor_footprint(const vnpu_descriptor& descriptor) {
  return footprint_or_none(transfer_of(descriptor), nullptr);
}

/// Calls `visit(ByteRange)` for each run while the budget lasts. Recurses once for each axis.
template <typename Visit>
void each_run(const RegionView& region, WorkBudget& budget, Visit visit) {
  if (region.axes.empty()) {
    return visit(region.bounds);
  }
  for (std::int64_t at = 0; at < region.axes.front().count && budget.spend(); ++at) {
    each_run(region.slice(at), budget, visit);
  }
}

}  // namespace vnpu::testbench
