#pragma once

#include <optional>
#include <string>
#include <vector>

#include "testbench/session/workload.hpp"
#include "testbench/timeline/timeline.hpp"

// One run of a workload: its inputs, the simulation, the checks and the files that it writes.
namespace vnpu::testbench {

struct FinishedRun {
  Report findings;                     // only the simulation, and the notes on it
  std::vector<EventCounts> events;     // by layer
  std::vector<LayerProfile> profiles;  // likewise
  std::optional<Timeline> timeline;
  std::vector<std::string> warnings;  // the checkers', and those about precision
};

/// Sets the options that others imply. The functions below need that done.
SessionOptions with_implied_options(SessionOptions options);

/// As load_workload, but first refuses options, and then a model, with which no run could succeed.
Workload load_to_run(const std::string& path, const SessionOptions& given);

/// `inputs` take the place of the workload's input files of the same names.
FinishedRun run_workload(const Workload& workload, const SessionOptions& given, InputFiles inputs);

/// Adds the program's part, the estimate, the energy and the diagnosis, which many runs never need.
Report whole_report(const Workload& workload, const FinishedRun& run);

}  // namespace vnpu::testbench
