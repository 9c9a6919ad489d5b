#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "compiler/analysis/stream/walker.hpp"

// The walk of a job that a driver has submitted, whose arguments are therefore known.

namespace vnpu::compiler {

/// As walk_while for one core, but load.argument gives `arguments`, so addresses are the job's own.
WalkResult walk_job(const Program& program, int core, std::span<const std::uint64_t> arguments,
                    const std::function<bool(const WalkedCommand&)>& visit, std::int64_t limit);

}  // namespace vnpu::compiler
