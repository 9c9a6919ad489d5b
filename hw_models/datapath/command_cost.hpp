// What a matrix or vector command asks of its unit and of VTCM.
#pragma once

#include <cstdint>
#include <vector>

namespace vnpu::hw {

/// The VTCM lines that one operand moves, spread evenly over the command's time. They fall on
/// the banks of the lines at `address` and at multiples of `stride_lines` lines from it.
struct LineTraffic {
  std::int64_t address = 0;  // from the job's base; never negative
  std::int64_t lines = 0;
  std::int64_t stride_lines = 1;  // 1: all banks alike; 0: one bank
  bool is_write = false;
};

/// What a command costs its unit when nothing contends with it. It does not depend on values.
struct CommandCost {
  std::int64_t cycles = 0;      // of the unit's own clock
  std::int64_t operations = 0;  // matrix: multiply-adds, padded tiles aside; vector: issue slots
  std::vector<LineTraffic> traffic;
};

}  // namespace vnpu::hw
