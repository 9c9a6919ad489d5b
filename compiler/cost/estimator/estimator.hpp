#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/cost/corrections.hpp"
#include "compiler/cost/roofline/roofline.hpp"
#include "spec/program/program.hpp"
#include "spec/target/target.hpp"

// Estimates the cost of a compiled program without simulating it; docs/internals/estimator.md has
// the model. Cycles are core cycles from the doorbell to the completion interrupt.

namespace vnpu::compiler {

struct CycleRange {
  std::int64_t lower_cycles = 0;
  std::int64_t expected_cycles = 0;
  std::int64_t upper_cycles = 0;

  [[nodiscard]] bool contains(std::int64_t cycles) const {
    return lower_cycles <= cycles && cycles <= upper_cycles;
  }
};

/// The cost of a whole program or of one layer's commands.
struct Cost {
  CycleRange range;
  Resource bound_by = Resource::sequencer;  // the busiest resource
  std::int64_t compute_cycles = 0;          // matrix and vector work, if it never waited
  std::int64_t data_movement_cycles = 0;    // DMA and DDR work, if it never waited
  std::int64_t matrix_cycles = 0;           // the matrix unit's part of compute_cycles
  std::int64_t vector_cycles = 0;           // and the busiest vector unit's
  std::int64_t transfer_cycles = 0;         // with transfers under way, added up over the channels
  std::int64_t macs = 0;                    // without padding, from the program's notes
  std::int64_t ddr_read_bytes = 0;          // by DMA; command fetch is not counted
  std::int64_t ddr_write_bytes = 0;

  /// MACs for each byte of DDR traffic; nothing without traffic.
  [[nodiscard]] std::optional<double> arithmetic_intensity() const {
    const std::int64_t bytes = ddr_read_bytes + ddr_write_bytes;
    return bytes == 0 ? std::nullopt
                      : std::optional(static_cast<double>(macs) / static_cast<double>(bytes));
  }
};

struct Estimate {
  Cost whole;
  /// One for each of the notes' layers, or one in all if they name none. The expected cycles add
  /// up to the whole's. Layers overlap, so only the whole's range is a guarantee.
  std::vector<Cost> layers;
  Roofline roofline;
  /// The two ends: the program's work on its busiest resource, and on all of them in turn.
  std::int64_t full_overlap_cycles = 0;
  std::int64_t no_overlap_cycles = 0;
  /// Of the matrix unit, for this program's mix of types. A MAC is 2 operations.
  double peak_tops = 0;
  double peak_ddr_bytes_per_s = 0;
  CostSource memory_costs;
  CostSource compute_costs;
  /// Why the range may not hold, such as a branch on data. Empty for most programs.
  std::vector<std::string> caveats;
};

/// Throws InputError if the stream is malformed, deadlocks or does not fit the target. Without
/// corrections the costs are the analytical defaults.
Estimate estimate(const Program& program, const Target& target, Corrections corrections = {});

}  // namespace vnpu::compiler
