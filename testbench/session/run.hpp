#pragma once

#include <optional>
#include <string>
#include <vector>

#include "testbench/session/workload.hpp"
#include "testbench/timeline/timeline.hpp"

// One run of a workload: its inputs, the simulation, the checks and the files that it writes.
namespace vnpu::testbench {

struct FinishedRun {
  Report report;
  std::optional<Timeline> timeline;
  std::vector<std::string> warnings;  // the checkers', and those about precision
};

/// As load_workload, but first refuses options, and then a model, with which no run could succeed.
Workload load_to_run(const std::string& path, const SessionOptions& asked);

/// `inputs` take the place of the workload's input files of the same names.
FinishedRun run_workload(const Workload& workload, const SessionOptions& asked, InputFiles inputs);

}  // namespace vnpu::testbench
