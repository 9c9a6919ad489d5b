#pragma once

#include "compiler/codegen/synchroniser.hpp"
#include "compiler/schedule/schedule.hpp"

namespace vnpu::compiler {

/// As emit_kernel, for attention. Over a cache, the number of key blocks and the size of the last
/// follow from the job's length.
void emit_attention(StreamBuilder& stream, Synchroniser& synchroniser,
                    const std::vector<Buffer>& buffers, const Kernel& kernel,
                    const ScheduledKernel& scheduled);

}  // namespace vnpu::compiler
