// The stage that gives kernels their tiles, their addresses and their transfers.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/backend/placement/placement.hpp"
#include "compiler/ir/graph/optimisations.hpp"
#include "compiler/ir/kernels/kernel.hpp"
#include "compiler/ir/kernels/tiling.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

class TilingMemo;
struct PlacedProblem;

/// Where an access's buffer is.
struct OperandPlace {
  std::int64_t vtcm_address = 0;  // of the resident buffer, or of the ring
  std::int64_t vtcm_bytes = 0;
  std::int64_t device_offset = 0;  // from its job argument
};

/// A copy of a whole buffer.
struct Transfer {
  enum class Kind : std::uint8_t { fill, prefetch, spill };

  Kind kind = Kind::fill;
  BufferId buffer = 0;
  OperandPlace place;
  int layer = 0;  // that it serves
};

struct ScheduledKernel {
  std::vector<Transfer> transfers;  // queued before it
  Tiling tiling;
  std::vector<OperandPlace> places;  // by access
  std::int64_t carry_address = 0;
  std::int64_t live_bytes = 0;  // VTCM that holds data from before its transfers
};

struct Schedule {
  std::vector<ScheduledKernel> kernels;
  std::int64_t peak_vtcm_bytes = 0;
  std::int64_t spill_fill_buffer_size = 0;
  std::vector<SpillInfo> spills;
  std::int64_t placed_bytes = 0;        // that the placement moves, counting each use once
  std::int64_t least_placed_bytes = 0;  // a proven lower bound on that
  OptimisationCounts applied;
};

/// Tiles each kernel around the placed buffers, gives everything an address and moves the loads of
/// weights as early as they can go. Throws InputError if a kernel's smallest tile does not fit.
/// `tilings` may be null.
Schedule schedule_kernels(const LoweredGraph& graph, const Target& target,
                          const Optimisations& optimisations, const PlacedProblem& placed,
                          TilingMemo* tilings);
/// Likewise, and first decides what stays in VTCM.
Schedule schedule_kernels(const LoweredGraph& graph, const Target& target,
                          const Optimisations& optimisations = {});

}  // namespace vnpu::compiler
