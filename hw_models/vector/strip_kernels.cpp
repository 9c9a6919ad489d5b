#include "hw_models/vector/strip_kernels.hpp"

#include <cstring>

#include "spec/data_type.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hw_models/vector/strip_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "hw_models/vector/lane_arithmetic-inl.hpp"

// Most kernels are plain loops, which the compiler vectorises for each instruction set. That
// covers the pairs of type and operation that Highway lacks.
#if HWY_COMPILER_CLANG
#define VNPU_INDEPENDENT_LANES _Pragma("clang loop vectorize(assume_safety)")
#else
#define VNPU_INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif

HWY_BEFORE_NAMESPACE();
namespace vnpu::hw::HWY_NAMESPACE {
namespace {

/// A count that the compiler can see is whole vectors needs no scalar tail.
HWY_INLINE std::size_t whole_blocks(int count) {
  return static_cast<std::size_t>(count + kStripBlock - 1) / kStripBlock * kStripBlock;
}

template <typename T, auto Function>
void unary_strip(void* result, const void* a, const void* /*b*/, const void* /*c*/, int count) {
  const std::size_t end = whole_blocks(count);
  VNPU_INDEPENDENT_LANES
  for (std::size_t i = 0; i < end; ++i) {
    static_cast<decltype(Function(T{}))*>(result)[i] = Function(static_cast<const T*>(a)[i]);
  }
}

template <Primitive Kind, typename T>
void arithmetic_strip(void* result, const void* a, const void* b, const void* /*c*/, int count) {
  using Result = decltype(lane_result<Kind>(T{}, T{}));
  // Hosts do these lane by lane, so spare lanes are not free.
  constexpr bool kIsSerial =
      Kind == Primitive::remainder || (Kind == Primitive::divide && std::is_integral_v<T>);
  const std::size_t end = kIsSerial ? count : whole_blocks(count);
  VNPU_INDEPENDENT_LANES
  for (std::size_t i = 0; i < end; ++i) {
    static_cast<Result*>(result)[i] =
        lane_result<Kind>(static_cast<const T*>(a)[i], static_cast<const T*>(b)[i]);
  }
}

template <Primitive Kind>
void absorb_strip(void* result, const void* a, const void* /*b*/, const void* /*c*/, int count) {
  auto* partials = static_cast<float*>(result);
  const auto* data = static_cast<const float*>(a);
  for (; count >= kReductionLanes; count -= kReductionLanes, data += kReductionLanes) {
    VNPU_INDEPENDENT_LANES
    for (int lane = 0; lane < kReductionLanes; ++lane) {
      partials[lane] = float_result<Kind>(partials[lane], data[lane]);
    }
  }
  VNPU_INDEPENDENT_LANES
  for (int lane = 0; lane < kReductionLanes; ++lane) {
    const float absorbed = float_result<Kind>(partials[lane], data[lane]);
    partials[lane] = lane < count ? absorbed : partials[lane];
  }
}

bool find_infinity(DataType type, const void* halves, int count) {
  const hn::ScalableTag<std::uint16_t> tag;
  const auto infinity = hn::Set(tag, type == DataType::f16 ? 0x7C00 : 0x7F80);
  const int lanes = static_cast<int>(hn::Lanes(tag));
  for (int i = 0; i < count; i += lanes) {
    const auto bits = hn::LoadU(tag, static_cast<const std::uint16_t*>(halves) + i);
    const auto found = hn::Eq(hn::And(bits, hn::Set(tag, 0x7FFF)), infinity);
    if (!hn::AllFalse(tag, found)) {
      return i + hn::FindFirstTrue(tag, found) < count;
    }
  }
  return false;
}

/// It rounds twice.
void multiply_add_strip(void* result, const void* a, const void* b, const void* c, int count) {
  const std::size_t end = whole_blocks(count);
  VNPU_INDEPENDENT_LANES
  for (std::size_t i = 0; i < end; ++i) {
    static_cast<float*>(result)[i] =
        (static_cast<const float*>(a)[i] * static_cast<const float*>(b)[i]) +
        static_cast<const float*>(c)[i];
  }
}

template <typename T>
void select_strip(void* result, const void* a, const void* b, const void* c, int count) {
  const std::size_t end = whole_blocks(count);
  VNPU_INDEPENDENT_LANES
  for (std::size_t i = 0; i < end; ++i) {
    const T if_set = static_cast<const T*>(b)[i];
    const T if_clear = static_cast<const T*>(c)[i];
    static_cast<T*>(result)[i] = static_cast<const std::uint8_t*>(a)[i] != 0 ? if_set : if_clear;
  }
}

template <typename T>
void fill_strip(void* result, const void* a, const void* /*b*/, const void* /*c*/, int count) {
  const hn::ScalableTag<T> tag;
  T element;
  std::memcpy(&element, a, sizeof element);
  for (int i = 0; i < count; i += hn::Lanes(tag)) {
    hn::StoreU(hn::Set(tag, element), tag, static_cast<T*>(result) + i);
  }
}

template <DataType Type>
void widen_strip(void* result, const void* a, const void* /*b*/, const void* /*c*/, int count) {
  for (int i = 0; i < count; i += kHostLanes) {
    const HalfBits halves = hn::LoadU(HalfBitsTag(), static_cast<const std::uint16_t*>(a) + i);
    hn::StoreU(canonical(widen_half<Type>(halves)), FloatTag(), static_cast<float*>(result) + i);
  }
}

template <DataType Type>
void narrow_strip(void* result, const void* a, const void* /*b*/, const void* /*c*/, int count) {
  for (int i = 0; i < count; i += kHostLanes) {
    const Floats values = hn::LoadU(FloatTag(), static_cast<const float*>(a) + i);
    hn::StoreU(narrow_to_half<Type>(values), HalfBitsTag(),
               static_cast<std::uint16_t*>(result) + i);
  }
}

/// From f32 to 8 or 16 bits: the last step of most quantised programs.
template <typename To>
void saturate_strip(void* result, const void* a, const void* /*b*/, const void* /*c*/, int count) {
  using Unsigned = std::make_unsigned_t<To>;
  const hn::Rebind<Unsigned, FloatTag> tag;
  const Floats lowest = hn::Set(FloatTag(), std::numeric_limits<To>::lowest());
  const Floats highest = hn::Set(FloatTag(), std::numeric_limits<To>::max());
  for (int i = 0; i < count; i += kHostLanes) {
    const Floats values = hn::LoadU(FloatTag(), static_cast<const float*>(a) + i);
    const Floats numbers = hn::IfThenElseZero(hn::Eq(values, values), values);
    const Integers whole = hn::ConvertTo(IntegerTag(), hn::Clamp(numbers, lowest, highest));
    hn::StoreU(hn::TruncateTo(tag, hn::BitCast(BitsTag(), whole)), tag,
               static_cast<Unsigned*>(result) + i);
  }
}

/// Calls `choose` with a value of the unsigned type that has the size of `type`.
template <typename Choose>
StripKernel by_size(DataType type, Choose choose) {
  switch (size_of(type)) {
    case 1:
      return choose(std::uint8_t{});
    case 2:
      return choose(std::uint16_t{});
    case 4:
      return choose(std::uint32_t{});
    default:
      return choose(std::uint64_t{});
  }
}

template <typename Choose>
StripKernel by_integer_type(DataType type, Choose choose) {
  return by_size(type, [&]<typename T>(T) -> StripKernel {
    return is_signed_integer(type) ? choose(std::make_signed_t<T>{}) : choose(T{});
  });
}

/// For an operation that gives the same bits whether or not its operands are signed.
template <Primitive Kind>
StripKernel wrapping_kernel(DataType type) {
  return by_size(type, []<typename T>(T) -> StripKernel { return arithmetic_strip<Kind, T>; });
}

template <Primitive Kind>
StripKernel ordered_kernel(DataType type) {
  return by_integer_type(type,
                         []<typename T>(T) -> StripKernel { return arithmetic_strip<Kind, T>; });
}

template <Primitive Kind>
StripKernel float_kernel(DataType type) {
  if constexpr (Kind == Primitive::negate || Kind == Primitive::absolute) {
    return type == DataType::f32 ? unary_strip<std::uint32_t, with_sign<Kind, std::uint32_t>>
                                 : unary_strip<std::uint16_t, with_sign<Kind, std::uint16_t>>;
  } else {
    return arithmetic_strip<Kind, float>;
  }
}

template <Primitive... Kinds>
struct KernelFamily {
  template <typename Choose>
  static StripKernel find(Primitive primitive, Choose choose) {
    StripKernel kernel = nullptr;
    ((kernel = primitive == Kinds ? choose.template operator()<Kinds>() : kernel), ...);
    return kernel;
  }
};

StripKernel choose_arithmetic(Primitive primitive, DataType type) {
  using enum Primitive;
  if (primitive == select) {
    return by_size(type, []<typename T>(T) -> StripKernel { return select_strip<T>; });
  }
  if (primitive == multiply_add) {
    return multiply_add_strip;
  }
  if (is_float(type)) {
    using Float =
        KernelFamily<add, subtract, multiply, divide, remainder, minimum, maximum, negate, absolute,
                     square_root, round, floor, ceiling, less, less_equal, equal>;
    return Float::find(primitive, [&]<Primitive Kind> { return float_kernel<Kind>(type); });
  }
  using Wrapping =
      KernelFamily<add, subtract, multiply, negate, bit_and, bit_or, bit_xor, shift_left, equal>;
  using Ordered =
      KernelFamily<divide, remainder, minimum, maximum, absolute, shift_right, less, less_equal>;
  const StripKernel kernel =
      Wrapping::find(primitive, [&]<Primitive Kind> { return wrapping_kernel<Kind>(type); });
  return kernel != nullptr
             ? kernel
             : Ordered::find(primitive, [&]<Primitive Kind> { return ordered_kernel<Kind>(type); });
}

StripKernel choose_absorbing(Primitive primitive) {
  using enum Primitive;
  return KernelFamily<add, multiply, minimum, maximum>::find(
      primitive, []<Primitive Kind> { return absorb_strip<Kind>; });
}

StripKernel conversion_from_f32(DataType to) {
  switch (to) {
    case DataType::f16:
      return narrow_strip<DataType::f16>;
    case DataType::bf16:
      return narrow_strip<DataType::bf16>;
    case DataType::f32:
      return unary_strip<float, converted<float, float>>;
    case DataType::mask:
      return unary_strip<float, is_nonzero<float>>;
    default:
      return by_integer_type(to, []<typename To>(To) -> StripKernel {
        if constexpr (sizeof(To) < sizeof(float)) {
          return saturate_strip<To>;
        } else {
          return unary_strip<float, converted<To, float>>;
        }
      });
  }
}

template <typename From>
StripKernel conversion_from_integer(DataType to) {
  using Unsigned = std::make_unsigned_t<From>;
  switch (to) {
    case DataType::bf16:
      if constexpr (sizeof(From) >= sizeof(float)) {
        return unary_strip<From, integer_to_bf16<From>>;
      }
      return nullptr;
    case DataType::f32:
      return unary_strip<From, converted<float, From>>;
    case DataType::mask:
      return unary_strip<Unsigned, is_nonzero<Unsigned>>;
    default:
      return by_size(to, []<typename To>(To) -> StripKernel {
        // The sign matters only to a wider type.
        using Source = std::conditional_t<(sizeof(To) > sizeof(From)), From, Unsigned>;
        return unary_strip<Source, converted<To, Source>>;
      });
  }
}

StripKernel choose_conversion(DataType from, DataType to) {
  switch (from) {
    case DataType::f16:
      return widen_strip<DataType::f16>;
    case DataType::bf16:
      return widen_strip<DataType::bf16>;
    case DataType::f32:
      return conversion_from_f32(to);
    default:
      return by_integer_type(
          from, [&]<typename From>(From) { return conversion_from_integer<From>(to); });
  }
}

StripKernel choose_copy(DataType type) {
  return by_size(type,
                 []<typename T>(T) -> StripKernel { return unary_strip<T, converted<T, T>>; });
}

StripKernel choose_fill(DataType type) {
  return by_size(type, []<typename T>(T) -> StripKernel { return fill_strip<T>; });
}

}  // namespace
}  // namespace vnpu::hw::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vnpu::hw {

HWY_EXPORT(choose_arithmetic);
HWY_EXPORT(choose_conversion);
HWY_EXPORT(choose_absorbing);
HWY_EXPORT(find_infinity);
HWY_EXPORT(choose_copy);
HWY_EXPORT(choose_fill);

StripKernel arithmetic_kernel(Primitive primitive, DataType type) {
  return HWY_DYNAMIC_DISPATCH(choose_arithmetic)(primitive, type);
}

StripKernel conversion_kernel(DataType from, DataType to) {
  return HWY_DYNAMIC_DISPATCH(choose_conversion)(from, to);
}

StripKernel absorbing_kernel(Primitive primitive) {
  return HWY_DYNAMIC_DISPATCH(choose_absorbing)(primitive);
}

bool has_infinity(DataType type, const void* halves, int count) {
  return HWY_DYNAMIC_DISPATCH(find_infinity)(type, halves, count);
}

StripKernel copy_kernel(DataType type) { return HWY_DYNAMIC_DISPATCH(choose_copy)(type); }

StripKernel fill_kernel(DataType type) { return HWY_DYNAMIC_DISPATCH(choose_fill)(type); }

}  // namespace vnpu::hw
#endif
