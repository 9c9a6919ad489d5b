#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "spec/commands/encoding.hpp"  // DataType: its codes are part of the command encoding

// The sizes, classes and ranges of the element types.

namespace vnpu {

constexpr std::int64_t size_of(DataType type) {
  switch (type) {
    case DataType::u8:
    case DataType::i8:
    case DataType::mask:
      return 1;
    case DataType::u16:
    case DataType::i16:
    case DataType::f16:
    case DataType::bf16:
      return 2;
    case DataType::u32:
    case DataType::i32:
    case DataType::f32:
      return 4;
    case DataType::u64:
    case DataType::i64:
      break;
  }
  return 8;
}

constexpr bool is_float(DataType type) {
  return type == DataType::f16 || type == DataType::bf16 || type == DataType::f32;
}

constexpr bool is_half(DataType type) { return type == DataType::f16 || type == DataType::bf16; }

constexpr bool is_signed_integer(DataType type) {
  return type == DataType::i8 || type == DataType::i16 || type == DataType::i32 ||
         type == DataType::i64;
}

constexpr bool is_8_bit(DataType type) { return type == DataType::u8 || type == DataType::i8; }

constexpr bool is_16_bit_integer(DataType type) {
  return type == DataType::u16 || type == DataType::i16;
}

/// Whether the type is an integer of 32 or 64 bits.
constexpr bool is_wide_integer(DataType type) { return !is_float(type) && size_of(type) >= 4; }

/// Whether the type is an integer of 8 or 16 bits.
constexpr bool is_narrow_integer(DataType type) {
  return is_8_bit(type) || is_16_bit_integer(type);
}

struct IntegerRange {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
};

/// The range of an integer type or of mask. The range of u64 is cut off at the largest i64.
constexpr IntegerRange range_of(DataType type) {
  if (type == DataType::mask) {
    return {0, 1};
  }
  const std::int64_t unused_bits = 64 - 8 * size_of(type);
  const std::int64_t signed_highest = std::numeric_limits<std::int64_t>::max() >> unused_bits;
  if (is_signed_integer(type)) {
    return {-signed_highest - 1, signed_highest};
  }
  return {0, unused_bits == 0 ? signed_highest : 2 * signed_highest + 1};
}

}  // namespace vnpu
