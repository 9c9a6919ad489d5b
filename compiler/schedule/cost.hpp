#pragma once

#include "compiler/schedule/tiling.hpp"

// Rough prices, good enough to rank the tilings of one kernel. Reports use the estimator instead.

namespace vnpu::compiler {

/// Whether the accumulators and the limits of a command allow tiles of this size.
bool engine_accepts(const Kernel& kernel, const std::vector<std::int64_t>& tile,
                    const Target& target);

/// The quickest mapping of a vector kernel's tile; a matrix kernel gets the default.
VectorMapping map_to_vector_units(const Kernel& kernel, const Tiling& tiling, const Target& target);

/// Core cycles of a kernel run in one piece on resident operands, and the part of them that a much
/// smaller piece would take too.
double resident_cycles(const Kernel& kernel, const Target& target);
double command_overhead_cycles(const Kernel& kernel, const Target& target);

/// Of one DMA channel, from DDR.
double streamed_bytes_per_cycle(const Target& target);

/// In core cycles. `budget_bytes` is the staging space that it shares with its neighbours.
double kernel_cycles(const Kernel& kernel, const Tiling& tiling, std::int64_t budget_bytes,
                     const Target& target);

}  // namespace vnpu::compiler
