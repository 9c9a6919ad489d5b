// Turns the sums of a panel into output elements.

// Highway includes this file again for each instruction set.
#if defined(VNPU_CONVERSION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VNPU_CONVERSION_INL
#undef VNPU_CONVERSION_INL
#else
#define VNPU_CONVERSION_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "hw_models/datapath/floats-inl.hpp"
#include "hw_models/matrix/matrix_kernels.hpp"
#include "spec/data_type.hpp"

HWY_BEFORE_NAMESPACE();
namespace vnpu::hw::HWY_NAMESPACE {

struct OutputClamp {
  float lowest = 0;
  float highest = 0;
};

/// For an integer output the clamp is moved before the rounding and the zero point, which gives
/// the same result, since its bounds are whole.
inline OutputClamp output_clamp(const command::MatrixMultiply& command) {
  const auto bound = [&](std::int64_t bits) {
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    if (is_float(command.output_type)) {
      return value;
    }
    const IntegerRange range = range_of(command.output_type);
    return std::nearbyint(std::clamp<float>(value, range.lowest, range.highest)) -
           static_cast<float>(command.output_zero);
  };
  return {bound(command.lowest), bound(command.highest)};
}

/// Signed outputs share the code of unsigned ones, from which only their clamp differs.
/// Returns the clamped values.
template <DataType Output>
HWY_INLINE Floats store_scaled(Floats values, const OutputClamp& clamp, std::int32_t zero,
                               std::uint8_t* destination) {
  const Floats lowest = hn::Set(FloatTag(), clamp.lowest);
  const Floats highest = hn::Set(FloatTag(), clamp.highest);
  if constexpr (is_float(Output)) {
    values = hn::IfThenElse(hn::Lt(values, lowest), lowest, values);
    values = hn::IfThenElse(hn::Gt(values, highest), highest, values);
    if constexpr (Output == DataType::f32) {
      hn::StoreU(canonical(values), FloatTag(), reinterpret_cast<float*>(destination));
    } else {
      hn::StoreU(narrow_to_half<Output>(values), HalfBitsTag(),
                 reinterpret_cast<std::uint16_t*>(destination));
    }
  } else {
    values = hn::Min(hn::IfThenElse(hn::Gt(values, lowest), values, lowest), highest);
    // The sum with 1.5 x 2^23 rounds half to even, and leaves the whole number in its low bits.
    const Bits whole = as_bits(hn::Add(values, hn::Set(FloatTag(), 0x1.8p23F)));
    using Element = hwy::UnsignedFromSize<size_of(Output)>;
    const hn::Rebind<Element, BitsTag> elements;
    hn::StoreU(hn::TruncateTo(elements, hn::Add(whole, splat_bits(zero))), elements,
               reinterpret_cast<Element*>(destination));
  }
  return values;
}

/// The least and the greatest finite value of each column.
class ColumnExtremes {
 public:
  HWY_INLINE ColumnExtremes() {
    for (int i = 0; i < kVectors; ++i) {
      least_[i] = greatest_[i] = hn::Zero(FloatTag());
    }
  }

  HWY_INLINE void include(int column, Floats values) {
    const Floats infinity = hn::Set(FloatTag(), std::numeric_limits<float>::infinity());
    const Floats finite = hn::IfThenElseZero(hn::Lt(hn::Abs(values), infinity), values);
    least_[column / kHostLanes] = hn::Min(least_[column / kHostLanes], finite);
    greatest_[column / kHostLanes] = hn::Max(greatest_[column / kHostLanes], finite);
  }

  HWY_INLINE OverflowBits overflow(DataType type, std::int64_t columns) const {
    std::array<float, kPanelColumns> least{};
    std::array<float, kPanelColumns> greatest{};
    for (int i = 0; i < kVectors; ++i) {
      hn::StoreU(least_[i], FloatTag(), &least[i * kHostLanes]);
      hn::StoreU(greatest_[i], FloatTag(), &greatest[i * kHostLanes]);
    }
    return overflow_of(type, least.data(), columns) | overflow_of(type, greatest.data(), columns);
  }

 private:
  static constexpr int kVectors = kPanelColumns / kHostLanes;

  Floats least_[kVectors];
  Floats greatest_[kVectors];
};

template <bool FloatSums, DataType Output>
OverflowBits convert_panel_to(const MatrixSlice& slice, const PanelOutput output) {
  constexpr std::int64_t kSize = size_of(Output);
  const OutputClamp clamp = output_clamp(slice.command);
  const auto zero = static_cast<std::int32_t>(slice.command.output_zero);
  const PanelParameters parameters = *output.parameters;
  const bool is_whole = output.columns == kPanelColumns;
  alignas(HWY_MAX_BYTES) std::array<std::uint8_t, kPanelColumns * kSize> partial_row{};
  ColumnExtremes extremes;
  for (std::int64_t position = 0, end = slice.positions; position < end; ++position) {
    std::uint8_t* destination = output.destination + (position * output.position_stride_bytes);
    std::uint8_t* row = is_whole ? destination : partial_row.data();
    HWY_UNROLL(4)
    for (int column = 0; column < kPanelColumns; column += kHostLanes) {
      const Bits sums = hn::Load(BitsTag(), output.sums + (position * kPanelColumns) + column);
      const Bits biases = hn::LoadU(BitsTag(), &parameters.biases[column]);
      if constexpr (Output == DataType::i32) {
        hn::StoreU(hn::Add(sums, biases), BitsTag(),
                   reinterpret_cast<std::uint32_t*>(row) + column);
      } else {
        const Floats biased =
            FloatSums ? hn::Add(as_floats(sums), as_floats(biases))
                      : hn::ConvertTo(FloatTag(), hn::BitCast(IntegerTag(), hn::Add(sums, biases)));
        const Floats scales = hn::LoadU(FloatTag(), &parameters.scales[column]);
        const Floats stored =
            store_scaled<Output>(hn::Mul(biased, scales), clamp, zero, row + (column * kSize));
        if constexpr (is_half(Output)) {
          extremes.include(column, stored);
        }
      }
    }
    if (!is_whole) {
      std::memcpy(destination, row, output.columns * kSize);
    }
  }
  return is_half(Output) ? extremes.overflow(Output, output.columns) : 0;
}

template <bool FloatSums>
OverflowBits convert_panel(const MatrixSlice& slice, const PanelOutput& output) {
  switch (slice.command.output_type) {
    case DataType::u8:
    case DataType::i8:
      return convert_panel_to<FloatSums, DataType::u8>(slice, output);
    case DataType::u16:
    case DataType::i16:
      return convert_panel_to<FloatSums, DataType::u16>(slice, output);
    case DataType::f16:
      return convert_panel_to<FloatSums, DataType::f16>(slice, output);
    case DataType::bf16:
      return convert_panel_to<FloatSums, DataType::bf16>(slice, output);
    case DataType::f32:
      return convert_panel_to<FloatSums, DataType::f32>(slice, output);
    default:
      return convert_panel_to<false, DataType::i32>(slice, output);
  }
}

}  // namespace vnpu::hw::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
