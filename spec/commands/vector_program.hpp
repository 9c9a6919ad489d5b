#pragma once

#include <array>
#include <string>
#include <vector>

#include "spec/commands/command.hpp"

namespace vnpu {

inline constexpr int kNestAxes = kOuterAxes + kInnerAxes;

/// What the sequencer has staged, and hands to a vector unit with each vector.run.
struct VectorProgram {
  std::vector<command::VectorStep> steps;
  std::array<command::VectorStream, kVectorStreams> streams{};
  std::array<command::VectorGuard, kVectorGuards> guards{};

  /// Applies a resolved vector.begin, vector.step, vector.stream or vector.guard. Returns what is
  /// wrong with it, or an empty string.
  std::string stage(const Command& command);
};

}  // namespace vnpu
