#pragma once

#include <vector>

#include "testbench/report/overflow_watcher.hpp"
#include "testbench/session/workload.hpp"

// Judges the values that a run has given; see docs/reference/checking.md.

namespace vnpu::testbench {

/// With --check, holds the outputs against the reference interpreter, the passes against the
/// imported graph, and --precision against f32. In any run, explains overflows and outputs that are
/// not finite. The results go into the report's simulation.
void check_values(const Workload& workload, const SessionOptions& given,
                  const std::vector<compiler::Bytes>& inputs, const OverflowWatcher& watcher,
                  Report& report);

}  // namespace vnpu::testbench
