// Between residency and packing: each run of kept gaps is a live range, and each live range needs
// an address.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/backend/placement/packing.hpp"
#include "compiler/backend/placement/placement.hpp"

namespace vnpu::compiler {

enum class PackingEffort : std::uint8_t { first_fit, quick, thorough };

std::vector<LiveRange> live_ranges_of(const KeptGaps& kept);
KeptGaps gaps_of(const ResidencyProblem& problem, const std::vector<LiveRange>& ranges);

/// Gives addresses to the live ranges of `kept`. Where they conflict, some gaps are not kept after
/// all.
Placement address_live_ranges(const ResidencyProblem& problem, const KeptGaps& kept,
                              const BlockSpace& space, PackingEffort effort);

/// The first rule of packing that the live ranges break, or "".
std::string live_range_fault(const ResidencyProblem& problem, const BlockSpace& space,
                             const std::vector<LiveRange>& ranges);

}  // namespace vnpu::compiler
