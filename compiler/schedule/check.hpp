#pragma once

#include "compiler/schedule/schedule.hpp"

namespace vnpu::compiler {

/// Throws InternalError if a kernel uses VTCM beyond the capacity, or writes over a resident buffer
/// that a later one reads.
void check_schedule(const LoweredGraph& graph, const Schedule& schedule,
                    std::int64_t capacity_bytes);

}  // namespace vnpu::compiler
