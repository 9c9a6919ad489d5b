#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/placement/packing.hpp"
#include "compiler/placement/placement.hpp"

// Between residency and packing: each run of kept gaps is a stay, and each stay needs an address.

namespace vnpu::compiler {

enum class PackingEffort : std::uint8_t { first_fit, quick, thorough };

std::vector<Stay> stays_of(const KeptGaps& kept);
KeptGaps gaps_of(const ResidencyProblem& problem, const std::vector<Stay>& stays);

/// Gives addresses to the stays of `kept`. Where they conflict, some gaps are not kept after all.
Placement address_stays(const ResidencyProblem& problem, const KeptGaps& kept,
                        const BlockSpace& space, int fill_lead, PackingEffort effort);

/// The first rule of packing that the stays break, or "".
std::string stays_fault(const ResidencyProblem& problem, const BlockSpace& space,
                        const std::vector<Stay>& stays);

}  // namespace vnpu::compiler
