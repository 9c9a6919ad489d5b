#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "spec/commands/encoding.hpp"

// The types of a vector program's primitives, and which one feeds which.

namespace vnpu {

constexpr bool is_reduction(Primitive primitive) {
  return primitive == Primitive::reduce_add || primitive == Primitive::reduce_multiply ||
         primitive == Primitive::reduce_minimum || primitive == Primitive::reduce_maximum;
}

constexpr bool accesses_memory(Primitive primitive) {
  return primitive == Primitive::load || primitive == Primitive::store ||
         primitive == Primitive::gather;
}

/// The bit set of the guards that a step names.
std::int64_t guards_of(const command::VectorStep& step);

/// The type of register `d`, for a step that writes it.
DataType result_type(const command::VectorStep& step);

struct StepFlow {
  static constexpr int kNone = -1;

  /// The steps whose results this one reads as registers a, b and c. A later step, or this one,
  /// is a running reduction.
  std::array<int, 3> inputs{kNone, kNone, kNone};
  bool in_sweep = false;
};

struct Dataflow {
  std::vector<StepFlow> steps;
  std::string error;  // empty if every step is well formed and well typed
};

Dataflow trace_dataflow(std::span<const command::VectorStep> steps, Lanes lanes);

/// As messages name a step: "step 3 (load u8)".
std::string describe_step(std::span<const command::VectorStep> steps, std::size_t index);

}  // namespace vnpu
