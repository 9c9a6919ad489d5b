#pragma once

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <random>
#include <vector>

#include "spec/data_type.hpp"

// What the naive matrix and vector units of the tests share. Floats are taken apart and put
// together from their definition, with none of the datapaths' code.

namespace vnpu::hw::test {

using Memory = std::vector<std::uint8_t>;

/// Calls `body` with the name of each instruction set that this host has, as if it were its best.
template <typename Body>
void on_each_host_target(Body body) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    body(hwy::TargetName(target));
  }
  hwy::SetSupportedTargetsForTest(0);
}

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  std::int64_t between(std::int64_t lowest, std::int64_t highest) {
    return lowest + static_cast<std::int64_t>(bits() % (highest - lowest + 1));
  }
  bool one_in(std::int64_t count) { return between(1, count) == 1; }
  template <typename T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  Memory memory(std::int64_t bytes) {
    Memory result(bytes);
    for (std::int64_t i = 0; i < bytes; i += 8) {
      const std::uint64_t word = bits();
      std::memcpy(&result[i], &word, std::min<std::int64_t>(8, bytes - i));
    }
    return result;
  }

 private:
  std::mt19937_64 engine_;
};

/// These throw if the element is outside the memory.
inline std::uint64_t read_bits(const Memory& memory, std::int64_t address, DataType type) {
  std::uint64_t bits = 0;
  for (std::int64_t i = size_of(type) - 1; i >= 0; --i) {
    bits = bits << 8 | memory.at(address + i);
  }
  return bits;
}

inline void write_bits(Memory& memory, std::int64_t address, DataType type, std::uint64_t bits) {
  for (std::int64_t i = 0; i < size_of(type); ++i) {
    memory.at(address + i) = bits >> (8 * i);
  }
}

/// The first byte at which they differ, or -1.
inline std::int64_t first_difference(const Memory& left, const Memory& right) {
  return left == right ? -1 : std::ranges::mismatch(left, right).in1 - left.begin();
}

struct FloatFormat {
  int fraction_bits;
  int exponent_bits;

  explicit FloatFormat(DataType type)
      : fraction_bits(type == DataType::f32   ? 23
                      : type == DataType::f16 ? 10
                                              : 7),
        exponent_bits(type == DataType::f16 ? 5 : 8) {}

  int lowest_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  std::uint64_t one() const { return std::uint64_t{1} << fraction_bits; }
  std::uint64_t sign() const { return one() << exponent_bits; }
  std::uint64_t infinity() const { return sign() - one(); }
};

/// A long double holds every value of every type exactly.
inline long double value_of(std::uint64_t bits, DataType type) {
  if (!is_float(type)) {
    const int unused = 64 - (8 * size_of(type));
    return is_signed_integer(type)
               ? static_cast<long double>(static_cast<std::int64_t>(bits << unused) >> unused)
               : static_cast<long double>(bits);
  }
  const FloatFormat format(type);
  const std::uint64_t magnitude = bits & (format.sign() - 1);
  const int field = magnitude / format.one();
  const std::uint64_t significand = (magnitude % format.one()) + (field > 0 ? format.one() : 0);
  long double value =
      std::ldexp(static_cast<double>(significand),
                 std::max(field - 1, 0) + format.lowest_exponent() - format.fraction_bits);
  if (magnitude >= format.infinity()) {
    value = magnitude == format.infinity() ? INFINITY : NAN;
  }
  return (bits & format.sign()) != 0 ? -value : value;
}

/// Rounds to nearest even.
inline std::uint64_t float_bits(long double value, DataType type) {
  const FloatFormat format(type);
  if (std::isnan(value)) {
    return format.infinity() + (format.one() / 2);
  }
  const std::uint64_t sign = std::signbit(value) ? format.sign() : 0;
  if (value == 0 || std::isinf(value)) {
    return sign + (value == 0 ? 0 : format.infinity());
  }
  const int exponent = std::max(std::ilogb(value), format.lowest_exponent());
  const auto units = static_cast<std::uint64_t>(
      std::rint(std::ldexp(std::fabs(value), format.fraction_bits - exponent)));
  return sign + std::min(((exponent - format.lowest_exponent()) * format.one()) + units,
                         format.infinity());
}

}  // namespace vnpu::hw::test
