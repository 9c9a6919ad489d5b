// What the primitives compute in one lane. Each is defined for all operands and has no branch
// that a compiler cannot turn into a SIMD select.

// Highway includes this file again for each instruction set.
#if defined(VNPU_LANE_ARITHMETIC_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VNPU_LANE_ARITHMETIC_INL
#undef VNPU_LANE_ARITHMETIC_INL
#else
#define VNPU_LANE_ARITHMETIC_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "hw_models/datapath/floats-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vnpu::hw::HWY_NAMESPACE {

HWY_INLINE float canonical_lane(float value) {
  return std::isnan(value) ? std::bit_cast<float>(kCanonicalNan) : value;
}

template <Primitive Kind>
HWY_INLINE float float_result(float a, float b) {
  if constexpr (Kind == Primitive::add) {
    return a + b;
  } else if constexpr (Kind == Primitive::subtract) {
    return a - b;
  } else if constexpr (Kind == Primitive::multiply) {
    return a * b;
  } else if constexpr (Kind == Primitive::divide) {
    return a / b;
  } else if constexpr (Kind == Primitive::remainder) {
    return std::fmod(a, b);
  } else if constexpr (Kind == Primitive::minimum) {
    const float lesser = b < a ? b : a;
    return std::isnan(b) ? b : lesser;
  } else if constexpr (Kind == Primitive::maximum) {
    const float greater = b > a ? b : a;
    return std::isnan(b) ? b : greater;
  } else if constexpr (Kind == Primitive::square_root) {
    return std::sqrt(a);
  } else if constexpr (Kind == Primitive::round) {
    return std::nearbyint(a);
  } else if constexpr (Kind == Primitive::floor) {
    return std::floor(a);
  } else {
    static_assert(Kind == Primitive::ceiling);
    return std::ceil(a);
  }
}

template <Primitive Kind, typename T>
HWY_INLINE T divided(T a, T b) {
  if (b == 0) {
    return 0;
  }
  // The lowest value divided by -1 traps on some hosts.
  if (std::is_signed_v<T> && b == static_cast<T>(-1)) {
    return Kind == Primitive::divide ? static_cast<T>(0 - static_cast<std::uint64_t>(a)) : 0;
  }
  return Kind == Primitive::divide ? a / b : a % b;
}

template <Primitive Kind, typename T>
HWY_INLINE T integer_result(T a, T b) {
  using Wrapping = std::common_type_t<std::make_unsigned_t<T>, unsigned>;
  const auto bits = static_cast<Wrapping>(a);
  constexpr T kShiftMask = (8 * sizeof(T)) - 1;
  if constexpr (Kind == Primitive::add) {
    return bits + b;
  } else if constexpr (Kind == Primitive::subtract) {
    return bits - b;
  } else if constexpr (Kind == Primitive::multiply) {
    return bits * b;
  } else if constexpr (Kind == Primitive::divide || Kind == Primitive::remainder) {
    return divided<Kind>(a, b);
  } else if constexpr (Kind == Primitive::minimum) {
    return b < a ? b : a;
  } else if constexpr (Kind == Primitive::maximum) {
    return b > a ? b : a;
  } else if constexpr (Kind == Primitive::negate) {
    return 0 - bits;
  } else if constexpr (Kind == Primitive::absolute) {
    return a > 0 || std::is_unsigned_v<T> ? bits : 0 - bits;
  } else if constexpr (Kind == Primitive::bit_and) {
    return a & b;
  } else if constexpr (Kind == Primitive::bit_or) {
    return a | b;
  } else if constexpr (Kind == Primitive::bit_xor) {
    return a ^ b;
  } else if constexpr (Kind == Primitive::shift_left) {
    return bits << (b & kShiftMask);
  } else {
    static_assert(Kind == Primitive::shift_right);
    return a >> (b & kShiftMask);
  }
}

template <Primitive Kind, typename T>
HWY_INLINE auto lane_result(T a, T b) {
  if constexpr (Kind == Primitive::less) {
    return static_cast<std::uint8_t>(a < b);
  } else if constexpr (Kind == Primitive::less_equal) {
    return static_cast<std::uint8_t>(a <= b);
  } else if constexpr (Kind == Primitive::equal) {
    return static_cast<std::uint8_t>(a == b);
  } else if constexpr (std::is_same_v<T, float>) {
    return float_result<Kind>(a, b);
  } else {
    return integer_result<Kind>(a, b);
  }
}

/// Negate and absolute touch only a float's sign bit, even that of a NaN.
template <Primitive Kind, typename Unsigned>
HWY_INLINE Unsigned with_sign(Unsigned bits) {
  constexpr Unsigned kSign = Unsigned{1} << ((8 * sizeof(Unsigned)) - 1);
  return Kind == Primitive::negate ? bits ^ kSign : bits & (kSign - 1);
}

/// To 32 or 64 bits.
template <typename To>
HWY_INLINE To saturated(float value) {
  using Limits = std::numeric_limits<To>;
  constexpr auto kLowest = static_cast<float>(Limits::lowest());
  constexpr auto kHighest = static_cast<float>(Limits::max());
  const float number = std::isnan(value) ? 0 : value;
  const float raised = number > kLowest ? number : kLowest;
  // kHighest has been rounded up, so it is itself out of range.
  const auto within = static_cast<To>(raised < kHighest ? raised : 0);
  return raised < kHighest ? within : Limits::max();
}

template <typename To, typename From>
HWY_INLINE To converted(From value) {
  if constexpr (std::is_same_v<From, float> && std::is_same_v<To, float>) {
    return canonical_lane(value);
  } else if constexpr (std::is_same_v<From, float>) {
    return saturated<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

template <typename From>
HWY_INLINE std::uint8_t is_nonzero(From value) {
  return value != 0 ? 1 : 0;
}

/// Rounds once. By way of f32, an integer of more than 24 bits would be rounded twice.
template <typename From>
HWY_INLINE std::uint16_t integer_to_bf16(From value) {
  constexpr int kPrecision = 8;
  const bool is_negative = std::is_signed_v<From> && static_cast<std::int64_t>(value) < 0;
  const auto bits = static_cast<std::uint64_t>(value);
  const std::uint64_t magnitude = is_negative ? 0 - bits : bits;
  const int dropped = std::max(static_cast<int>(std::bit_width(magnitude)) - kPrecision, 0);
  const std::uint64_t unit = std::uint64_t{1} << dropped;
  const std::uint64_t kept = magnitude >> dropped;
  const bool rounds_up = (2 * (magnitude & (unit - 1))) + (kept & 1) > unit;
  const float rounded = static_cast<float>(kept + rounds_up) * static_cast<float>(unit);
  return std::bit_cast<std::uint32_t>(is_negative ? -rounded : rounded) >> 16;
}

}  // namespace vnpu::hw::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
