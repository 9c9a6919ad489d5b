// Decides which tensors are kept in VTCM, and at which addresses.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "compiler/backend/placement/residency.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

/// VTCM is allocated in blocks of this size.
inline constexpr std::int64_t kVtcmBlockBytes = 2048;

enum class PlacementMethod : std::uint8_t { milp, greedy };

struct PlacementOptions {
  PlacementMethod method = PlacementMethod::milp;
  bool backtracking = true;  // otherwise addresses are first fit
  /// The most of VTCM that a kernel keeps from residents, to stage activations. One that stages
  /// only weights keeps half as much.
  double staging_share = 0.25;
  /// Called with each MILP in MPS form.
  std::function<void(const std::string& mps)> dump_problem;
};

/// A run of uses through which a tensor is at one VTCM address.
struct LiveRange {
  int tensor = 0;
  int first_use = 0;  // both included
  int last_use = 0;
  std::int64_t address = 0;
};

struct Placement {
  std::vector<LiveRange> live_ranges;
  std::int64_t moved_bytes = 0;
  std::int64_t least_moved_bytes = 0;  // a proven lower bound; 0 for the greedy method
};

/// Chooses residency and addresses. Sizes are whole blocks. At each step, every live range ends at
/// or below that step's capacity.
Placement place_tensors(const ResidencyProblem& problem, const VtcmTarget& vtcm,
                        const PlacementOptions& options);

/// The same for the method `milp`, given what the greedy method has made of the problem.
Placement improve_by_milp(const ResidencyProblem& problem, const VtcmTarget& vtcm,
                          const PlacementOptions& options, Placement greedy);

}  // namespace vnpu::compiler
