#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "spec/program/program.hpp"
#include "testbench/timeline/bandwidth.hpp"
#include "testbench/timeline/tracks.hpp"
#include "testbench/timeline/vtcm_map.hpp"

// The record of a run over time, from which the HTML report and the trace are drawn.

namespace vnpu::testbench {

/// What a matrix unit spends a cycle on. docs/guides/seeing-a-run.md has the rules.
enum class PeakUse : std::uint8_t { useful, padding, start_up, data, vector, scheduling };
inline constexpr std::array kPeakUseNames{"useful", "padding", "start_up",
                                          "data",   "vector",  "scheduling"};

/// Of all cores together, indexed by PeakUse.
using PeakCycles = std::array<double, kPeakUseNames.size()>;

/// A layer, over all the jobs of one phase.
struct TimelineLayer {
  std::string phase;
  LayerInfo info;
  std::int64_t macs = 0;
  std::int64_t cycles = 0;         // attributed to the layer, as in the report
  std::int64_t read_bytes = 0;     // from DDR
  std::int64_t write_bytes = 0;    // to DDR
  double ideal_cycles = 0;         // of one matrix unit, for its MACs at the peak rate
  std::int64_t matrix_cycles = 0;  // of the matrix units on its commands, without start-up
  std::int64_t active_cycles = 0;  // in which any engine worked on it
  std::int64_t begin = -1;         // the start of its first command, if it had one
  std::int64_t end = -1;           // the end of its last command in the same job
};

struct TimelineJob {
  std::string phase;
  std::int64_t begin = 0;
  std::int64_t end = 0;
  PeakCycles peak_cycles{};  // add up to the job's cycles times its cores
};

struct LaneSpan {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::string label;
};

/// A row that is no engine's, such as the interrupt line.
struct TimelineLane {
  std::string name;
  std::vector<LaneSpan> spans;
};

/// What the device did over time. Its size is bounded, however many commands ran. Jobs are laid end
/// to end from cycle 0; but the timeline of a platform is in true time, and has them in lanes.
struct Timeline {
  double clock_hz = 0;
  std::int64_t cycles = 0;
  std::vector<TimelineLayer> layers;  // the first program's come first, in its order
  std::vector<TimelineJob> jobs;
  std::vector<TimelineLane> lanes;
  Tracks tracks;
  Bandwidth bandwidth;
  std::vector<VtcmMap> vtcm;  // of each core
};

}  // namespace vnpu::testbench
