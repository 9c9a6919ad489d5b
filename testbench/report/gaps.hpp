#pragma once

#include <string>
#include <vector>

#include "testbench/report/report.hpp"

// Where a simulation and its estimate part, and why. Each needs a report with an estimate and a
// timed simulation.
namespace vnpu::testbench {

/// A sentence for each figure of the whole run that is too far from what was expected. The range is
/// too wide to expose every fault of timing, and a slow DDR may hide behind compute.
std::vector<std::string> find_suspect_gaps(const Report& report);

struct LayerGap {
  size_t layer = 0;
  int64_t cycles = 0;  // simulated less expected
  std::string cause;   // matrix, vector, transfers, neighbour or waiting
  std::string reason;  // a clause with the numbers
};

/// In program order, the layers that are off by a fifth, and by enough to matter to the whole.
std::vector<LayerGap> find_layer_gaps(const Report& report);

}  // namespace vnpu::testbench
