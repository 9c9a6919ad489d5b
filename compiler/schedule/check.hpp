#pragma once

#include "compiler/schedule/schedule.hpp"

namespace vnpu::compiler {

/// Plays the schedule in order. Throws InternalError if it uses VTCM beyond the capacity, or if a
/// kernel or a spill does not find its buffer where it expects it.
void check_schedule(const LoweredGraph& graph, const Schedule& schedule,
                    std::int64_t capacity_bytes);

}  // namespace vnpu::compiler
