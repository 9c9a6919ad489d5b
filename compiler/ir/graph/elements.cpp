#include "compiler/ir/graph/elements.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "compiler/ir/graph/host_simd.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::uint32_t kSignBit = 0x80000000;
constexpr std::uint32_t kInfinityBits = 0x7f800000;

float from_half(std::uint16_t half) {
  const std::uint32_t magnitude = half & 0x7fffU;
  const std::uint32_t widened = magnitude << 13;
  const std::uint32_t bits =
      magnitude >= 0x7c00  ? widened | kInfinityBits
      : magnitude >= 0x400 ? widened + (112U << 23)  // the exponent biases differ by 112
                           : std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(bits | ((half & 0x8000U) << 16));
}

std::uint16_t to_half(float value) {
  const std::uint32_t bits = std::bit_cast<std::uint32_t>(value) & ~kSignBit;
  // Floats between 0.5 and 1 are as far apart as f16's subnormals, so the addition rounds.
  const std::uint32_t subnormal =
      std::bit_cast<std::uint32_t>(std::fabs(value) + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  const std::uint32_t normal = (bits - (112U << 23) + 0xfff + ((bits >> 13) & 1)) >> 13;
  const std::uint32_t finite = bits < (113U << 23) ? subnormal : std::min(normal, 0x7c00U);
  const std::uint32_t sign = (std::bit_cast<std::uint32_t>(value) & kSignBit) >> 16;
  return static_cast<std::uint16_t>(sign | (bits > kInfinityBits ? 0x7e00 : finite));
}

float from_bfloat(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

std::uint16_t to_bfloat(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t rounded = bits + 0x7fff + ((bits >> 16) & 1);
  return static_cast<std::uint16_t>((std::isnan(value) ? bits | 0x400000 : rounded) >> 16);
}

template <typename Integer>
Integer saturate(float value) {
  using Limits = std::numeric_limits<Integer>;
  constexpr auto kLowest = static_cast<float>(Limits::lowest());
  constexpr auto kHighest = static_cast<float>(Limits::max());
  const float bounded = std::isnan(value) ? 0 : std::max(value, kLowest);
  if constexpr (sizeof(Integer) < sizeof(float)) {
    return static_cast<Integer>(static_cast<std::int32_t>(std::min(bounded, kHighest)));
  }
  return bounded >= kHighest ? Limits::max() : static_cast<Integer>(bounded);
}

template <typename Stored, typename Number, typename Convert>
void load_each(const std::uint8_t* __restrict bytes, std::span<Number> values, Convert convert) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    Stored element;
    std::memcpy(&element, bytes + (index * sizeof element), sizeof element);
    values[index] = static_cast<Number>(convert(element));
  }
}

template <typename Number, typename Convert>
void store_each(std::span<const Number> values, std::uint8_t* __restrict bytes, Convert convert) {
  for (std::size_t index = 0; index < values.size(); ++index) {
    const auto element = convert(values[index]);
    std::memcpy(bytes + (index * sizeof element), &element, sizeof element);
  }
}

/// Calls `use` with a zero of the integer type that holds the bits of an element.
template <typename Use>
void with_storage(DataType type, Use use) {
  const bool is_signed = is_signed_integer(type);
  switch (size_of(type)) {
    case 1:
      return is_signed ? use(std::int8_t{}) : use(std::uint8_t{});
    case 2:
      return is_signed ? use(std::int16_t{}) : use(std::uint16_t{});
    case 4:
      return is_signed ? use(std::int32_t{}) : use(std::uint32_t{});
    default:
      return is_signed ? use(std::int64_t{}) : use(std::uint64_t{});
  }
}

template <typename Number>
void load_as_integers(DataType type, const std::uint8_t* bytes, std::span<Number> values) {
  if (type == DataType::mask) {
    load_each<std::uint8_t>(bytes, values, [](std::uint8_t byte) { return byte != 0; });
    return;
  }
  with_storage(type, [&]<typename Stored>(Stored) {
    load_each<Stored>(bytes, values, [](Stored element) { return element; });
  });
}

}  // namespace

VNPU_FOR_WIDE_VECTORS void load_reals(DataType type, const std::uint8_t* bytes,
                                      std::span<float> values) {
  if (type == DataType::f32) {
    load_each<float>(bytes, values, [](float value) { return value; });
  } else if (type == DataType::f16) {
    load_each<std::uint16_t>(bytes, values, [](std::uint16_t bits) { return from_half(bits); });
  } else if (type == DataType::bf16) {
    load_each<std::uint16_t>(bytes, values, [](std::uint16_t bits) { return from_bfloat(bits); });
  } else {
    load_as_integers(type, bytes, values);
  }
}

VNPU_FOR_WIDE_VECTORS void store_reals(DataType type, std::span<const float> values,
                                       std::uint8_t* bytes) {
  if (type == DataType::f32) {
    store_each(values, bytes, [](float value) { return value; });
  } else if (type == DataType::f16) {
    store_each(values, bytes, [](float value) { return to_half(value); });
  } else if (type == DataType::bf16) {
    store_each(values, bytes, [](float value) { return to_bfloat(value); });
  } else if (type == DataType::mask) {
    store_each(values, bytes, [](float value) { return value != 0; });
  } else {
    with_storage(type, [&]<typename Stored>(Stored) {
      store_each(values, bytes, [](float value) { return saturate<Stored>(value); });
    });
  }
}

VNPU_FOR_WIDE_VECTORS void load_integers(DataType type, const std::uint8_t* bytes,
                                         std::span<std::int64_t> values) {
  load_as_integers(type, bytes, values);
}

VNPU_FOR_WIDE_VECTORS void store_integers(DataType type, std::span<const std::int64_t> values,
                                          std::uint8_t* bytes) {
  if (type == DataType::mask) {
    store_each(values, bytes, [](std::int64_t value) { return value != 0; });
    return;
  }
  with_storage(type, [&]<typename Stored>(Stored) {
    store_each(values, bytes, [](std::int64_t value) { return static_cast<Stored>(value); });
  });
}

std::vector<float> reals_of(const Tensor& tensor) {
  std::vector<float> values(element_count(tensor.shape));
  if (tensor.data) {
    load_reals(tensor.type, tensor.data->data(), values);
  } else {
    std::ranges::fill(values, 1.0F);
  }
  return values;
}

std::vector<std::int64_t> integers_of(const Tensor& tensor) {
  std::vector<std::int64_t> values(element_count(tensor.shape));
  if (tensor.data) {
    load_integers(tensor.type, tensor.data->data(), values);
  }
  return values;
}

Tensor make_constant(DataType type, Shape shape, Bytes bytes) {
  return {"", type, std::move(shape), true, std::make_shared<const Bytes>(std::move(bytes))};
}

Tensor constant_from_reals(DataType type, Shape shape, const std::vector<float>& values) {
  Bytes bytes(values.size() * size_of(type));
  store_reals(type, values, bytes.data());
  return make_constant(type, std::move(shape), std::move(bytes));
}

Tensor constant_from_integers(DataType type, Shape shape, const std::vector<std::int64_t>& values) {
  Bytes bytes(values.size() * size_of(type));
  store_integers(type, values, bytes.data());
  return make_constant(type, std::move(shape), std::move(bytes));
}

}  // namespace vnpu::compiler
