#pragma once

#include <cstdint>

#include "spec/support/arithmetic.hpp"

// The limits on the models that the importer accepts. docs/reference/operators.md is generated from
// these.

namespace vnpu::compiler {

inline constexpr std::int64_t kOldestOpset = 6;
inline constexpr std::int64_t kNewestOpset = 29;
inline constexpr std::int64_t kModelByteLimit = (2 * kGiB) - 1;  // protobuf's own
inline constexpr std::int64_t kNodeLimit = 1'000'000;
inline constexpr std::int64_t kNestingLimit = 32;         // of functions and subgraphs
inline constexpr std::int64_t kUnrollingLimit = 100'000;  // nodes that the loops repeat
inline constexpr std::int64_t kSequenceLimit = std::int64_t{1} << 24;
inline constexpr std::int64_t kRankLimit = 12;
inline constexpr std::int64_t kExtentLimit = (std::int64_t{1} << 31) - 1;
inline constexpr std::int64_t kElementLimit = std::int64_t{1} << 36;
inline constexpr std::int64_t kColumnLimit = std::int64_t{1} << 22;
inline constexpr std::int64_t kWindowLimit = 65535;  // of a size, stride, dilation or padding
inline constexpr std::int64_t kShapeValueLimit = std::int64_t{1} << 22;
inline constexpr std::int64_t kShapeValueByteLimit = 2 * kGiB;  // of all such values together

}  // namespace vnpu::compiler
