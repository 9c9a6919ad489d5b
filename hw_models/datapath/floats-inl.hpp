// Conversions between f32 and the 16-bit floats, with the same bits on every instruction set.
// Highway's own differ: they truncate bf16, and without F16C they mishandle infinities.

// Highway includes this file again for each instruction set.
#if defined(VNPU_FLOATS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VNPU_FLOATS_INL
#undef VNPU_FLOATS_INL
#else
#define VNPU_FLOATS_INL
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "spec/commands/encoding.hpp"

HWY_BEFORE_NAMESPACE();
namespace vnpu::hw::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using IntegerTag = hn::Rebind<std::int32_t, FloatTag>;
using BitsTag = hn::Rebind<std::uint32_t, FloatTag>;
using HalfBitsTag = hn::Rebind<std::uint16_t, FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Integers = hn::Vec<IntegerTag>;
using Bits = hn::Vec<BitsTag>;
using HalfBits = hn::Vec<HalfBitsTag>;

/// 32-bit lanes in a host vector.
inline constexpr int kHostLanes = hn::MaxLanes(FloatTag());

/// Hosts disagree on the sign and payload of the NaN that an operation gives.
inline constexpr std::uint32_t kCanonicalNan = 0x7FC00000;

inline constexpr bool kHostConvertsF16 = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

HWY_INLINE Bits splat_bits(std::uint32_t bits) { return hn::Set(BitsTag(), bits); }
HWY_INLINE Floats as_floats(Bits bits) { return hn::BitCast(FloatTag(), bits); }
HWY_INLINE Bits as_bits(Floats values) { return hn::BitCast(BitsTag(), values); }

HWY_INLINE Floats canonical(Floats values) {
  return hn::IfThenElse(hn::Eq(values, values), values, as_floats(splat_bits(kCanonicalNan)));
}

template <DataType Type>
HWY_INLINE Floats widen_half(HalfBits halves) {
  if constexpr (Type == DataType::bf16) {
    return as_floats(hn::ShiftLeft<16>(hn::PromoteTo(BitsTag(), halves)));
  } else if constexpr (kHostConvertsF16) {
    return hn::PromoteTo(FloatTag(), hn::BitCast(hn::Rebind<hwy::float16_t, FloatTag>(), halves));
  } else {
    const Bits bits = hn::PromoteTo(BitsTag(), halves);
    const Bits magnitude = hn::ShiftLeft<13>(hn::And(bits, splat_bits(0x7FFF)));
    // The product moves the exponent's bias from 15 to 127, and normalises subnormals.
    const Floats finite = hn::Mul(as_floats(magnitude), hn::Set(FloatTag(), 0x1p112F));
    const Floats special = as_floats(hn::Or(magnitude, splat_bits(0x7F800000)));
    const Floats sign = as_floats(hn::ShiftLeft<16>(hn::And(bits, splat_bits(0x8000))));
    return hn::Or(sign,
                  hn::IfThenElse(hn::Lt(finite, hn::Set(FloatTag(), 0x1p16F)), finite, special));
  }
}

/// Drops the low `Count` bits, rounding half to even.
template <int Count>
HWY_INLINE Bits round_off_bits(Bits bits) {
  const Bits odd = hn::And(hn::ShiftRight<Count>(bits), splat_bits(1));
  return hn::ShiftRight<Count>(hn::Add(hn::Add(bits, odd), splat_bits((1U << (Count - 1)) - 1)));
}

/// Rounds to nearest even. Any NaN becomes the canonical one.
template <DataType Type>
HWY_INLINE HalfBits narrow_to_half(Floats any_values) {
  const Floats values = canonical(any_values);
  if constexpr (Type == DataType::bf16) {
    return hn::TruncateTo(HalfBitsTag(), round_off_bits<16>(as_bits(values)));
  } else if constexpr (kHostConvertsF16) {
    return hn::BitCast(HalfBitsTag(), hn::DemoteTo(hn::Rebind<hwy::float16_t, FloatTag>(), values));
  } else {
    const FloatTag floats;
    const Floats magnitude = as_floats(hn::And(as_bits(values), splat_bits(0x7FFFFFFF)));
    const Bits normal = round_off_bits<13>(hn::Sub(as_bits(magnitude), splat_bits(112U << 23)));
    // Next to 0.5, the last place of an f32 is that of a subnormal f16.
    const Floats half = hn::Set(floats, 0.5F);
    const Bits subnormal = hn::Sub(as_bits(hn::Add(magnitude, half)), as_bits(half));
    Floats result = hn::IfThenElse(hn::Lt(magnitude, hn::Set(floats, 0x1p-14F)),
                                   as_floats(subnormal), as_floats(normal));
    result = hn::IfThenElse(hn::Lt(magnitude, hn::Set(floats, 0x1p16F)), result,
                            as_floats(splat_bits(0x7C00)));
    result = hn::IfThenElse(hn::Eq(values, values), result, as_floats(splat_bits(0x7E00)));
    const Bits sign = hn::And(hn::ShiftRight<16>(as_bits(values)), splat_bits(0x8000));
    return hn::TruncateTo(HalfBitsTag(), hn::Or(sign, as_bits(result)));
  }
}

}  // namespace vnpu::hw::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
