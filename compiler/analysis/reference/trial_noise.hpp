#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>

// The seeded random numbers behind injected errors.

namespace vnpu::compiler {

/// Random numbers, whose signs are reversed in odd trials.
class TrialNoise {
 public:
  explicit TrialNoise(int trial)
      : count_(std::mt19937(trial / 2)()), sign_(trial % 2 == 0 ? 1 : -1) {}

  /// Uniform in [-1, 1]. It is a hash of a count, so that a loop over it can be vectorised.
  float next() {
    std::uint32_t bits = count_ += 0x9E3779B9U;
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6BU;
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35U;
    return sign_ * static_cast<float>(static_cast<std::int32_t>(bits ^ (bits >> 16))) * 0x1p-31F;
  }
  float next_sign() { return std::copysign(1.0F, next()); }
  std::size_t next_below(std::size_t limit) {
    return static_cast<std::size_t>((next() * sign_ + 1) / 2 * static_cast<double>(limit)) % limit;
  }

 private:
  std::uint32_t count_;
  float sign_;
};

}  // namespace vnpu::compiler
