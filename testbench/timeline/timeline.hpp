#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "testbench/timeline/bandwidth.hpp"
#include "testbench/timeline/tracks.hpp"
#include "testbench/timeline/vtcm_map.hpp"

namespace vnpu::testbench {

/// What a matrix unit spends a cycle on. docs/seeing-a-run.md has the rules.
enum class PeakUse : std::uint8_t { useful, padding, data, vector, scheduling };
inline constexpr std::array kPeakUseNames{"useful", "padding", "data", "vector", "scheduling"};

struct TimelineLayer {
  std::string name;
  double ideal_cycles = 0;         // of one matrix unit, for its MACs at the peak rate
  std::int64_t matrix_cycles = 0;  // that the matrix units ran its commands for
  std::int64_t active_cycles = 0;  // in which any engine worked on it
  std::int64_t begin = -1;         // of its first command, if it had one
  std::int64_t end = -1;           // of its last
};

/// What the device did over time, in a size that does not follow the length of the run. Jobs lie
/// end to end from cycle 0.
struct Timeline {
  double clock_hz = 0;
  std::int64_t cycles = 0;
  std::vector<TimelineLayer> layers;  // the first program's come first, in its order
  Tracks tracks;
  Bandwidth bandwidth;
  std::vector<VtcmMap> vtcm;  // of each core
  /// Indexed by PeakUse. They add up to `cycles` for each core.
  std::array<double, kPeakUseNames.size()> peak_cycles{};
};

}  // namespace vnpu::testbench
