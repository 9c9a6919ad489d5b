// The forms that a product takes on the host. Each turns activations and weights into 32-bit
// words, and has one instruction that multiplies a word of activations into a vector of sums.
// `read` gives one vector of words of activations, from as many bytes of the input as that takes.

// Highway includes this file again for each instruction set.
#if defined(VNPU_PRODUCT_FORMS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VNPU_PRODUCT_FORMS_INL
#undef VNPU_PRODUCT_FORMS_INL
#else
#define VNPU_PRODUCT_FORMS_INL
#endif

#include <hwy/highway.h>

#include <cmath>
#include <cstring>

#include "hw_models/datapath/floats-inl.hpp"
#include "hw_models/matrix/matrix_kernels.hpp"
#include "hw_models/matrix/weight_decoder-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vnpu::hw::HWY_NAMESPACE {

/// What to exclusive-or a byte with so that it orders as an unsigned one: it adds 128 to an i8.
inline std::uint32_t unsigned_flip(DataType type) { return type == DataType::i8 ? 0x80 : 0; }

inline std::uint32_t unsigned_input_zero(const command::MatrixMultiply& command) {
  return (command.input_zero & 0xFF) ^ unsigned_flip(command.input_type);
}

HWY_INLINE Bits load_weight_zeros(const PanelProduct& product, int column) {
  return hn::PromoteTo(BitsTag(), hn::LoadU(hn::Rebind<std::uint8_t, BitsTag>(),
                                            &product.parameters->weight_zeros[column]));
}

/// What a form needs to know to turn the input into its words.
struct InputCoding {
  std::uint32_t flip = 0;
  std::uint32_t zero = 0;
};

HWY_INLINE Bits load_words(const std::uint8_t* source) {
  return hn::LoadU(BitsTag(), reinterpret_cast<const std::uint32_t*>(source));
}

HWY_INLINE HalfBits load_halves(const std::uint8_t* source) {
  return hn::LoadU(HalfBitsTag(), reinterpret_cast<const std::uint16_t*>(source));
}

/// Bytes become 16-bit differences from their zero points, two to a word. Exact on any host.
struct WidenedIntegers {
  static constexpr DataType kInput = DataType::u8;
  static constexpr int kWordsPerGroup = 2;

  static InputCoding input_coding(const command::MatrixMultiply& command) {
    return {unsigned_flip(command.input_type) * 0x0101U, unsigned_input_zero(command)};
  }

  static HWY_INLINE Bits read(const std::uint8_t* source, InputCoding coding) {
    const Bits pairs = hn::PromoteTo(BitsTag(), load_halves(source));
    return difference_pair(hn::Xor(pairs, splat_bits(coding.flip)), splat_bits(coding.zero));
  }

  static HWY_INLINE void pack_line(DataType type, const PanelProduct& product,
                                   const std::uint8_t* line, bool /*is_padded*/,
                                   std::uint32_t* words) {
    const std::uint32_t flip = unsigned_flip(type);
    for (int column = 0; column < kPanelColumns; column += kHostLanes) {
      const Bits zeros = hn::Xor(load_weight_zeros(product, column), splat_bits(flip));
      const Bits groups = hn::Xor(load_groups(line, column), splat_bits(flip * 0x01010101U));
      hn::Store(difference_pair(groups, zeros), BitsTag(), words + column);
      hn::Store(difference_pair(hn::ShiftRight<16>(groups), zeros), BitsTag(),
                words + kPanelColumns + column);
    }
  }

  static HWY_INLINE Bits multiply_add(Bits activations, Bits weights, Bits sums) {
#if HWY_TARGET == HWY_SCALAR
    const auto product = [&](int shift) {
      return static_cast<std::int16_t>(activations.raw >> shift) *
             static_cast<std::int16_t>(weights.raw >> shift);
    };
    return splat_bits(sums.raw + product(0) + product(16));
#else
    const hn::Repartition<std::int16_t, IntegerTag> pairs;
    Integers odd = hn::Zero(IntegerTag());
    const Integers even =
        hn::ReorderWidenMulAccumulate(IntegerTag(), hn::BitCast(pairs, activations),
                                      hn::BitCast(pairs, weights), hn::Zero(IntegerTag()), odd);
    return hn::Add(sums, hn::BitCast(BitsTag(), hn::RearrangeToOddPlusEven(even, odd)));
#endif
  }

 private:
  /// Of the two low bytes of each word.
  static HWY_INLINE Bits difference_pair(Bits bytes, Bits zeros) {
    const Bits low = hn::Sub(hn::And(bytes, splat_bits(0xFF)), zeros);
    const Bits high = hn::Sub(hn::And(hn::ShiftRight<8>(bytes), splat_bits(0xFF)), zeros);
    return hn::Or(hn::And(low, splat_bits(0xFFFF)), hn::ShiftLeft<16>(high));
  }
};

/// 16-bit inputs, made signed, meet the decoder's 16-bit differences. The input's zero point is
/// taken off afterwards: sum (a - x) w = sum a w - x sum w.
struct WordPairs {
  static constexpr DataType kInput = DataType::i16;
  static constexpr int kWordsPerGroup = 1;
  /// 128 products of at most 65,535 x 255 fit an i32.
  static constexpr std::int64_t kExactGroups = 64;

  static InputCoding input_coding(const command::MatrixMultiply& command) {
    return {.flip = signed_flip(command)};
  }

  static HWY_INLINE Bits read(const std::uint8_t* source, InputCoding coding) {
    return hn::Xor(load_words(source), splat_bits(coding.flip));
  }

  static HWY_INLINE void pack_line(DataType /*type*/, const PanelProduct& /*product*/,
                                   const std::uint8_t* line, bool /*is_padded*/,
                                   std::uint32_t* words) {
    std::memcpy(words, line, kWeightLineBytes);
  }

  static HWY_INLINE Bits multiply_add(Bits activations, Bits weights, Bits sums) {
    return WidenedIntegers::multiply_add(activations, weights, sums);
  }

  /// A prepared group of the input's zero point.
  static std::uint32_t zero_group(const command::MatrixMultiply& command) {
    return ((command.input_zero & 0xFFFF) * 0x00010001U) ^ signed_flip(command);
  }

 private:
  static std::uint32_t signed_flip(const command::MatrixMultiply& command) {
    return command.input_type == DataType::u16 ? 0x80008000 : 0;
  }
};

/// Each element becomes an f32.
template <DataType Type>
struct WidenedFloats {
  static constexpr DataType kInput = Type;
  static constexpr int kWordsPerGroup = 2;

  static InputCoding input_coding(const command::MatrixMultiply& /*command*/) { return {}; }

  static HWY_INLINE Bits read(const std::uint8_t* source, InputCoding /*coding*/) {
    return widen(load_halves(source));
  }

  static HWY_INLINE void pack_line(DataType /*type*/, const PanelProduct& /*product*/,
                                   const std::uint8_t* line, bool is_padded, std::uint32_t* words) {
    // A padding channel's activation is +0. Only a product of -0 leaves every sum as it is.
    const Bits minus_zero = splat_bits(0x80000000);
    for (int column = 0; column < kPanelColumns; column += kHostLanes) {
      const Bits groups = load_groups(line, column);
      const Bits first = widen(hn::TruncateTo(HalfBitsTag(), groups));
      const Bits second = widen(hn::TruncateTo(HalfBitsTag(), hn::ShiftRight<16>(groups)));
      hn::Store(first, BitsTag(), words + column);
      hn::Store(is_padded ? minus_zero : second, BitsTag(), words + kPanelColumns + column);
    }
  }

  static HWY_INLINE Bits multiply_add(Bits activations, Bits weights, Bits sums) {
    // The product of two f16 is exact in f32, so it does not matter whether the host fuses it.
    if constexpr (HWY_NATIVE_FMA || Type == DataType::f16) {
      return as_bits(hn::MulAdd(as_floats(activations), as_floats(weights), as_floats(sums)));
    } else {
      std::array<float, kHostLanes> factors{};
      std::array<float, kHostLanes> results{};
      hn::StoreU(as_floats(weights), FloatTag(), factors.data());
      hn::StoreU(as_floats(sums), FloatTag(), results.data());
      for (int lane = 0; lane < kHostLanes; ++lane) {
        results[lane] = std::fma(hn::GetLane(as_floats(activations)), factors[lane], results[lane]);
      }
      return as_bits(hn::LoadU(FloatTag(), results.data()));
    }
  }

 private:
  static HWY_INLINE Bits widen(HalfBits halves) { return as_bits(widen_half<Type>(halves)); }
};

#if HWY_TARGET == HWY_AVX3
/// AVX-512 VNNI multiplies four u8 by four i8, so a group is a word as it stands. Zero points are
/// taken off afterwards: sum (a - x)(w - y) = sum a w - x sum w - y sum (a - x).
struct ByteDotProducts {
  static constexpr DataType kInput = DataType::u8;
  static constexpr int kWordsPerGroup = 1;

  static bool is_available() { return __builtin_cpu_supports("avx512vnni") != 0; }

  static InputCoding input_coding(const command::MatrixMultiply& command) {
    return {.flip = unsigned_flip(command.input_type) * 0x01010101U};
  }

  static HWY_INLINE Bits read(const std::uint8_t* source, InputCoding coding) {
    return hn::Xor(load_words(source), splat_bits(coding.flip));
  }

  static HWY_INLINE void pack_line(DataType type, const PanelProduct& /*product*/,
                                   const std::uint8_t* line, bool /*is_padded*/,
                                   std::uint32_t* words) {
    const Bits flip = splat_bits(signed_flip(type) * 0x01010101U);
    for (int column = 0; column < kPanelColumns; column += kHostLanes) {
      hn::Store(hn::Xor(load_groups(line, column), flip), BitsTag(), words + column);
    }
  }

  static HWY_INLINE Bits multiply_add(Bits activations, Bits weights, Bits sums) {
    // Highway 1.0.3 neither wraps this instruction nor lets its intrinsic be inlined.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(activations.raw), "v"(weights.raw));
    return sums;
  }

  static std::uint32_t zero_group(const command::MatrixMultiply& command) {
    return unsigned_input_zero(command) * 0x01010101U;
  }

  /// Adds - y sum (a - x) to each sum.
  static void add_weight_zero_terms(const MatrixSlice& slice, const PanelProduct& product) {
    const Bits low = signed_weight_zeros(slice, product, 0);
    const Bits high = signed_weight_zeros(slice, product, kHostLanes);
    if (hn::AllTrue(BitsTag(), hn::Eq(hn::Or(low, high), splat_bits(0)))) {
      return;
    }
    for (std::int64_t position = 0; position < slice.positions; ++position) {
      const Bits total = window_total(slice, product.windows, position);
      std::uint32_t* sums = product.sums + (position * kPanelColumns);
      for (const Bits zeros : {low, high}) {
        hn::Store(hn::Sub(hn::Load(BitsTag(), sums), hn::Mul(total, zeros)), BitsTag(), sums);
        sums += kHostLanes;
      }
    }
  }

 private:
  static std::uint32_t signed_flip(DataType type) { return unsigned_flip(type) ^ 0x80; }

  static HWY_INLINE Bits signed_weight_zeros(const MatrixSlice& slice, const PanelProduct& product,
                                             int column) {
    const Bits flip = splat_bits(unsigned_flip(slice.command.weight_type));
    return hn::Sub(hn::Xor(load_weight_zeros(product, column), flip), splat_bits(0x80));
  }

  static HWY_INLINE Bits window_total(const MatrixSlice& slice, const HostWindows& windows,
                                      std::int64_t position) {
    const std::uint32_t* window = windows.words + windows.starts[position];
    Bits totals = splat_bits(0);
    for (const WordRun run : windows.runs) {
      for (std::int64_t group = run.first; group < run.end; group += kHostLanes) {
        const auto wanted =
            hn::FirstN(BitsTag(), std::min<std::int64_t>(run.end - group, kHostLanes));
        totals = multiply_add(hn::MaskedLoad(wanted, BitsTag(), window + group),
                              splat_bits(0x01010101), totals);
      }
    }
    return hn::Sub(
        hn::SumOfLanes(BitsTag(), totals),
        splat_bits(unsigned_input_zero(slice.command) * slice.groups * kWeightGroupBytes));
  }
};
#endif

}  // namespace vnpu::hw::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
