// Products in which each column has a weight only for the channel of the same number, as a
// depthwise convolution has. A weight of zero adds nothing, so the host skips the others. With f16
// that holds only while all is finite.

// Highway includes this file again for each instruction set.
#if defined(VNPU_DIAGONAL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VNPU_DIAGONAL_INL
#undef VNPU_DIAGONAL_INL
#else
#define VNPU_DIAGONAL_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "hw_models/matrix/product_forms-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vnpu::hw::HWY_NAMESPACE {

/// Bytes of a line that may be anything, for each place at which the diagonal crosses it. The line
/// of channels 4 g to 4 g + 3 of the panel takes the 32 words from 32 - 4 g on.
inline constexpr auto kDiagonalBytes = [] {
  std::array<std::uint32_t, 2 * kPanelColumns> words{};
  for (int byte = 0; byte < kWeightGroupBytes; ++byte) {
    words[kPanelColumns + byte] = 0xFFU << (8 * byte);
  }
  return words;
}();

/// The byte of each column's own channel, in groups of four.
inline constexpr auto kOwnBytes = [] {
  std::array<std::uint32_t, kPanelColumns> words{};
  for (int column = 0; column < kPanelColumns; ++column) {
    words[column] = 0xFFU << (8 * (column % kWeightGroupBytes));
  }
  return words;
}();

/// Whether a line, whose first channel is `channel`, is zero but for the diagonal and padding.
HWY_INLINE bool is_diagonal_line(const command::MatrixMultiply& command,
                                 const PanelProduct& product, const std::uint8_t* line,
                                 std::int64_t channel, std::int64_t first_column) {
  const std::int64_t padding =
      std::max<std::int64_t>(channel + kWeightGroupBytes - command.channels, 0);
  const std::int64_t crossing = channel - first_column;
  const std::uint32_t* diagonal =
      &kDiagonalBytes[crossing >= 0 && crossing < kPanelColumns ? kPanelColumns - crossing : 0];
  const std::int64_t columns =
      std::min<std::int64_t>(command.columns - first_column, kPanelColumns);
  Bits others = splat_bits(0);
  for (int column = 0; column < columns; column += kHostLanes) {
    const Bits zeros = hn::Mul(load_weight_zeros(product, column), splat_bits(0x01010101));
    const Bits weights = hn::IfThenElseZero(hn::FirstN(BitsTag(), columns - column),
                                            hn::Xor(load_groups(line, column), zeros));
    others = hn::Or(others, hn::AndNot(hn::LoadU(BitsTag(), diagonal + column), weights));
  }
  return hn::AllTrue(BitsTag(),
                     hn::Eq(hn::And(others, splat_bits(~0U >> (8 * padding))), splat_bits(0)));
}

/// The same for the one line of groups of four, in which each column has its own group's channels.
HWY_INLINE bool is_diagonal_of_groups(const PanelProduct& product, const std::uint8_t* line,
                                      std::int64_t columns) {
  Bits others = splat_bits(0);
  for (int column = 0; column < columns; column += kHostLanes) {
    const Bits zeros = hn::Mul(load_weight_zeros(product, column), splat_bits(0x01010101));
    const Bits weights = hn::IfThenElseZero(hn::FirstN(BitsTag(), columns - column),
                                            hn::Xor(load_groups(line, column), zeros));
    others = hn::Or(others, hn::AndNot(hn::LoadU(BitsTag(), &kOwnBytes[column]), weights));
  }
  return hn::AllTrue(BitsTag(), hn::Eq(others, splat_bits(0)));
}

inline bool find_byte_diagonal(const MatrixSlice& slice, const PanelProduct& product,
                               std::int64_t first_column) {
  const command::MatrixMultiply& m = slice.command;
  const std::uint32_t flip = unsigned_flip(m.weight_type);
  const std::int64_t columns = std::min<std::int64_t>(m.columns - first_column, kPanelColumns);
  const bool is_grouped = m.weight_format != WeightFormat::plain;
  std::uint32_t* words = product.scratch;
  for (const TapSegment& tap : slice.segments) {
    const auto line_of = [&](std::int64_t channel) {
      return product.weights + tap.tap_offset_bytes +
             (is_grouped ? 0 : channel / kWeightGroupBytes * kWeightLineBytes);
    };
    if (is_grouped && !is_diagonal_of_groups(product, line_of(0), columns)) {
      return false;
    }
    for (std::int64_t channel = 0; !is_grouped && channel < m.channels;
         channel += kWeightGroupBytes) {
      if (!is_diagonal_line(m, product, line_of(channel), channel, first_column)) {
        return false;
      }
    }
    std::fill_n(words, kPanelColumns, 0);
    for (int column = 0; column < columns; ++column) {
      const std::uint8_t weight = line_of(
          first_column + column)[(column * kWeightGroupBytes) + (column % kWeightGroupBytes)];
      words[column] =
          ((weight ^ flip) - (product.parameters->weight_zeros[column] ^ flip)) & 0xFFFF;
    }
    words += kPanelColumns;
  }
  return true;
}

/// For one line of groups of two.
inline bool find_f16_diagonal(const MatrixSlice& slice, const PanelProduct& product,
                              std::int64_t /*first_column*/) {
  const auto is_odd = hn::TestBit(hn::Iota(BitsTag(), 0), splat_bits(1));
  std::uint32_t* words = product.scratch;
  bool is_diagonal = true;
  for (const TapSegment& tap : slice.segments) {
    for (int column = 0; column < kPanelColumns; column += kHostLanes, words += kHostLanes) {
      const auto columns = std::max<std::int64_t>(slice.command.columns - column, 0);
      const Bits pairs =
          hn::IfThenElseZero(hn::FirstN(BitsTag(), columns),
                             load_groups(product.weights + tap.tap_offset_bytes, column));
      const auto odd = column % 2 == 0 ? is_odd : hn::Not(is_odd);
      const Bits own = hn::IfThenElse(odd, hn::ShiftRight<16>(pairs), pairs);
      const Bits other = hn::IfThenElse(odd, pairs, hn::ShiftRight<16>(pairs));
      const Floats weights = widen_half<DataType::f16>(hn::TruncateTo(HalfBitsTag(), own));
      hn::Store(as_bits(weights), BitsTag(), words);
      is_diagonal =
          is_diagonal && hn::AllTrue(FloatTag(), hn::IsFinite(weights)) &&
          hn::AllTrue(BitsTag(), hn::Eq(hn::And(other, splat_bits(0x7FFF)), splat_bits(0)));
    }
  }
  return is_diagonal;
}

/// Adds a tap's products to a panel's sums.
template <DataType Input>
HWY_INLINE void add_diagonal_tap(const std::uint8_t* source, Bits flip, Bits zero,
                                 const std::uint32_t* diagonal, Bits* sums) {
  HWY_UNROLL(4)
  for (int i = 0; i < kPanelColumns / kHostLanes; ++i) {
    const int column = i * kHostLanes;
    const Bits weights = hn::Load(BitsTag(), diagonal + column);
    if constexpr (is_float(Input)) {
      const HalfBits halves = load_halves(source + (column * size_of(Input)));
      sums[i] =
          WidenedFloats<Input>::multiply_add(as_bits(widen_half<Input>(halves)), weights, sums[i]);
    } else {
      const Bits values =
          hn::PromoteTo(BitsTag(), hn::LoadU(hn::Rebind<std::uint8_t, BitsTag>(), source + column));
      // Below zero, the difference fills the word's high half, which meets a weight of zero.
      sums[i] =
          WidenedIntegers::multiply_add(hn::Sub(hn::Xor(values, flip), zero), weights, sums[i]);
    }
  }
}

/// Reads the input where it lies. Padding is the input's zero, so its taps are left out.
template <DataType Input>
bool multiply_diagonal(const MatrixSlice& slice, const PanelProduct& product,
                       std::int64_t first_column) {
  constexpr int kVectors = kPanelColumns / kHostLanes;
  constexpr std::int64_t kSize = size_of(Input);
  constexpr std::int64_t kPanelBytes = kPanelColumns * kSize;
  const command::MatrixMultiply m = slice.command;
  const Bits flip = splat_bits(unsigned_flip(m.input_type));
  const Bits zero = splat_bits(unsigned_input_zero(m));
  const auto is_inside = [&m](std::int64_t row, std::int64_t pixel) {
    return row >= 0 && row < m.input_height && pixel >= 0 && pixel < m.input_width;
  };
  const auto address_of = [&m, first_column](std::int64_t row, std::int64_t pixel) {
    return m.input + (row * m.input_row_stride) + (pixel * m.input_pixel_stride) +
           (first_column * kSize);
  };
  const std::span<const TapSegment> taps = slice.segments;
  const TapSegment last = taps.back();
  const bool accumulates = product.accumulate;
  const std::uint32_t* const diagonals = product.scratch;
  const std::uint8_t* const vtcm = slice.vtcm;
  const std::int64_t vtcm_bytes = slice.vtcm_bytes;
  std::array<std::uint8_t, kPanelBytes> last_bytes{};
  std::uint32_t* stored = product.sums;
  Floats probe = hn::Zero(FloatTag());  // becomes NaN at the first sum that is not finite
  std::int64_t y = slice.first_position / m.output_width;
  std::int64_t x = slice.first_position % m.output_width;
  for (std::int64_t left = slice.positions; left > 0; --left, stored += kPanelColumns) {
    Bits sums[kVectors];
    HWY_UNROLL(4)
    for (int i = 0; i < kVectors; ++i) {
      sums[i] = accumulates ? hn::Load(BitsTag(), stored + (i * kHostLanes)) : splat_bits(0);
    }
    const std::int64_t top = (y * m.stride_y) - m.pad_top;
    const std::int64_t start = (x * m.stride_x) - m.pad_left;
    const std::uint32_t* weights = diagonals;
    if (is_inside(top, start) && is_inside(top + last.row_offset, start + last.pixel_offset) &&
        address_of(top, start) + last.input_offset_bytes + kPanelBytes <= vtcm_bytes) {
      const std::uint8_t* window = vtcm + address_of(top, start);
      for (const TapSegment& tap : taps) {
        add_diagonal_tap<Input>(window + tap.input_offset_bytes, flip, zero, weights, sums);
        weights += kPanelColumns;
      }
    } else {
      for (const TapSegment& tap : taps) {
        if (is_inside(top + tap.row_offset, start + tap.pixel_offset)) {
          const std::int64_t address = address_of(top + tap.row_offset, start + tap.pixel_offset);
          const std::uint8_t* source = vtcm + address;
          if (address + kPanelBytes > vtcm_bytes) {
            std::memcpy(last_bytes.data(), source, vtcm_bytes - address);
            source = last_bytes.data();
          }
          add_diagonal_tap<Input>(source, flip, zero, weights, sums);
        }
        weights += kPanelColumns;
      }
    }
    HWY_UNROLL(4)
    for (int i = 0; i < kVectors; ++i) {
      hn::Store(sums[i], BitsTag(), stored + (i * kHostLanes));
      if constexpr (is_float(Input)) {
        probe = hn::MulAdd(as_floats(sums[i]), hn::Zero(FloatTag()), probe);
      }
    }
    if (++x == m.output_width) {
      x = 0;
      ++y;
    }
  }
  return hn::AllTrue(FloatTag(), hn::Eq(probe, probe));
}

}  // namespace vnpu::hw::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
