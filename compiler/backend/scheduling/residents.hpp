// Chooses the buffers that are resident in VTCM between kernels.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/backend/placement/placement.hpp"
#include "compiler/ir/kernels/kernel.hpp"

namespace vnpu::compiler {

/// A buffer at one VTCM address over a run of kernels.
struct Resident {
  BufferId buffer = 0;
  StepRange kernels;
  std::int64_t address = 0;
  std::int64_t bytes = 0;  // in whole blocks
  bool filled = false;     // from DDR, before the first kernel
  int spilled_after = -1;  // the kernel after which it is copied to DDR, for uses beyond this run
};

struct Residents {
  std::vector<Resident> residents;
  std::vector<std::int64_t> spill_offsets;  // by buffer
  std::int64_t spill_fill_buffer_size = 0;
  std::vector<SpillInfo> spills;
  std::int64_t moved_bytes = 0;  // as the placement counts them
  std::int64_t least_moved_bytes = 0;
};

/// A residency problem that leaves each kernel room to stage its other operands, and its answer.
/// The problem is the same for both methods.
struct PlacedProblem {
  ResidencyProblem problem;
  Placement placement;
};

PlacedProblem place_buffers(const LoweredGraph& graph, const VtcmTarget& vtcm,
                            const PlacementOptions& options);

/// The buffers that stay in VTCM between kernels, and where the others spill to.
Residents choose_residents(const LoweredGraph& graph, const PlacedProblem& placed);

/// Whether place_buffers would spill nothing. Quicker than that where the tensors cannot fit.
bool keeps_all_resident(const LoweredGraph& graph, const VtcmTarget& vtcm,
                        const PlacementOptions& options);

}  // namespace vnpu::compiler
