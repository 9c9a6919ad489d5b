#pragma once

#include <cstdint>

#include "spec/support/arithmetic.hpp"

// Finds DMA chains that never end.

namespace vnpu::testbench {

/// Brent's cycle detection over the addresses of a DMA chain, in constant memory.
class CycleFinder {
 public:
  /// Takes the next address. Returns the length of the cycle once it has seen one, else 0.
  std::int64_t visit(std::uint64_t address) {
    ++visited_;
    if (visited_ > 1 && address == landmark_) {
      return visited_ - landmark_position_;
    }
    if (is_power_of_two(visited_)) {
      landmark_ = address;
      landmark_position_ = visited_;
    }
    return 0;
  }

 private:
  std::int64_t visited_ = 0;
  std::int64_t landmark_position_ = 0;
  std::uint64_t landmark_ = 0;
};

}  // namespace vnpu::testbench
