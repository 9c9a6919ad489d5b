#pragma once

#include <cstdint>
#include <string>

#include "spec/commands/vector_program.hpp"

// When a vector.run is legal. Every field may hold anything that its storage can.

namespace vnpu {

/// The most primitives that one command evaluates, summed over the points of its nest. Points
/// that can run side by side count as at least 32.
inline constexpr std::int64_t kMaxVectorWork = std::int64_t{1} << 35;

/// How far from 0 a stream's address or a guard's value may get anywhere in the nest.
inline constexpr std::int64_t kMaxVectorReach = std::int64_t{1} << 48;

/// What is wrong with the program and its nest, or an empty string. `vtcm_bytes` is the job's
/// share of VTCM. A legal run accesses nothing outside it, whatever the data.
std::string check_vector(const VectorProgram& program, const command::VectorRun& run,
                         std::int64_t vtcm_bytes);

}  // namespace vnpu
