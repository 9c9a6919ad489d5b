#include "hw_models/matrix/matrix_kernels.hpp"

#include "spec/support/arithmetic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hw_models/matrix/matrix_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "hw_models/matrix/conversion-inl.hpp"
#include "hw_models/matrix/diagonal-inl.hpp"
#include "hw_models/matrix/product_forms-inl.hpp"
#include "hw_models/matrix/windows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vnpu::hw::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kCachedWeightBytes = 20 * kKiB;

/// A tile of sums is this many positions by two vectors, and stays in the host's registers.
constexpr int kTilePositions = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 8 : 6;

template <typename Form>
void prepare_windows(const MatrixSlice& slice, std::uint32_t* words) {
  WindowCopier<Form>(slice).copy(reinterpret_cast<std::uint8_t*>(words));
}

/// Of the segment's first line from the start of a panel, if the weights need no decoding.
std::int64_t plain_offset_bytes(const TapSegment& segment) {
  return segment.tap_offset_bytes + (segment.channel_offset_bytes * kPanelColumns);
}

template <typename Form>
void pack_weights(const MatrixSlice& slice, const PanelProduct product) {
  const DataType type = slice.command.weight_type;
  const bool is_coded = needs_decoding(slice.command);
  // Left uninitialised: the decoder writes all that is read.
  alignas(HWY_MAX_BYTES) std::array<std::uint32_t, kCachedWeightBytes / kWeightGroupBytes> decoded;
  std::uint32_t* words = product.scratch;
  for (const TapSegment& segment : slice.segments) {
    const auto* line = reinterpret_cast<const std::uint8_t*>(decoded.data());
    if (is_coded) {
      decode_weights<Form::kInput>(weight_coding(slice.command), product, segment, decoded.data());
    } else {
      line = product.weights + plain_offset_bytes(segment);
    }
    for (std::int64_t left = segment.channel_bytes; left > 0; left -= kWeightGroupBytes) {
      Form::pack_line(type, product, line, left < kWeightGroupBytes, words);
      line += kWeightLineBytes;
      words += Form::kWordsPerGroup * kPanelColumns;
    }
  }
}

struct TileOperands {
  HostWindows windows;
  const std::uint32_t* weights;  // a row of 32 for each word
  const std::uint32_t* offsets;  // integers to add to each column
  std::uint32_t* sums;
  std::uintptr_t upcoming;  // where the next panel's weights probably are
  std::int64_t words;       // of each window
  bool accumulate;
};

template <typename Form, int Positions, int Vectors>
HWY_INLINE void multiply_tile(const TileOperands& tile, std::int64_t position, int column) {
  const BitsTag tag;
  std::array<const std::uint32_t*, Positions> windows{};
  HWY_UNROLL(8)
  for (int i = 0; i < Positions; ++i) {
    windows[i] = tile.windows.words + tile.windows.starts[position + i];
  }
  const std::uint32_t* weights = tile.weights + column;
  std::uint32_t* sums = tile.sums + (position * kPanelColumns) + column;
  // Two tiles together fetch the next panel's weights, so that packing them need not wait.
  constexpr int kHalfLineBytes = kWeightLineBytes / 2;
  std::uintptr_t upcoming =
      tile.upcoming + (position / Positions % 2 * tile.words * kHalfLineBytes);
  // The constructor of a std::array is compiled without the instruction set that NEON vectors need.
  Bits totals[Positions * Vectors];
  const auto sums_of = [sums](int total) {
    return sums + (total / Vectors * kPanelColumns) + (total % Vectors * kHostLanes);
  };
  HWY_UNROLL(16)
  for (int i = 0; i < Positions * Vectors; ++i) {
    totals[i] = hn::LoadU(tag, tile.offsets + column + (i % Vectors * kHostLanes));
    if (tile.accumulate) {
      totals[i] = hn::Add(totals[i], hn::Load(tag, sums_of(i)));
    }
  }
  for (const WordRun run : tile.windows.runs) {
    for (std::int64_t word = run.first; word < run.end; ++word) {
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);
      HWY_UNROLL(16)
      for (int i = 0; i < Positions * Vectors; ++i) {
        totals[i] =
            Form::multiply_add(splat_bits(windows[i / Vectors][word]),
                               hn::Load(tag, weights + (i % Vectors * kHostLanes)), totals[i]);
      }
      weights += kPanelColumns;
      upcoming += kHalfLineBytes;
    }
  }
  HWY_UNROLL(16)
  for (int i = 0; i < Positions * Vectors; ++i) {
    hn::Store(totals[i], tag, sums_of(i));
  }
}

/// Covers the positions with tiles, and what is left with smaller ones. The smallest are wider, so
/// that they too have enough sums to hide the latency of a multiply-add.
template <typename Form, int Positions = kTilePositions>
HWY_NOINLINE void multiply_tiles(const TileOperands tile, std::int64_t position, std::int64_t end) {
  constexpr int kVectors = std::min<int>(Positions <= 2 ? 4 : 2, kPanelColumns / kHostLanes);
  // A position that is left alone is as slow as four, so nine become five and four.
  const std::int64_t last = Positions > 4 && (end - position) % Positions == 1 ? end - 2 : end;
  for (; position + Positions <= last; position += Positions) {
    for (int column = 0; column < kPanelColumns; column += kVectors * kHostLanes) {
      multiply_tile<Form, Positions, kVectors>(tile, position, column);
    }
  }
  if constexpr (Positions > 1) {
    multiply_tiles<Form, (Positions > 4 ? std::min(Positions - 1, 5) : Positions / 2)>(
        tile, position, end);
  }
}

/// - x sum w for each column, for the forms that leave the input's zero point x in.
template <typename Form>
void input_zero_terms(const MatrixSlice& slice, const std::uint32_t* weights,
                      std::uint32_t* terms) {
  const std::uint32_t zero_group = Form::zero_group(slice.command);
  for (int column = 0; zero_group != 0 && column < kPanelColumns; column += 2 * kHostLanes) {
    Bits low = splat_bits(0);
    Bits high = splat_bits(0);
    for (std::int64_t group = 0; group < slice.groups; ++group) {
      const std::uint32_t* row = weights + (group * kPanelColumns) + column;
      low = Form::multiply_add(splat_bits(zero_group), hn::Load(BitsTag(), row), low);
      high =
          Form::multiply_add(splat_bits(zero_group), hn::Load(BitsTag(), row + kHostLanes), high);
    }
    hn::StoreU(hn::Sub(splat_bits(0), low), BitsTag(), terms + column);
    hn::StoreU(hn::Sub(splat_bits(0), high), BitsTag(), terms + column + kHostLanes);
  }
}

template <typename Form>
void multiply_panel(const MatrixSlice& slice, const PanelProduct& product) {
  constexpr bool kZeroPointsComeLast = Form::kWordsPerGroup == 1;
  pack_weights<Form>(slice, product);
  std::array<std::uint32_t, kPanelColumns> offsets{};
  if constexpr (kZeroPointsComeLast) {
    input_zero_terms<Form>(slice, product.scratch, offsets.data());
  }
  const std::uintptr_t upcoming =
      reinterpret_cast<std::uintptr_t>(product.weights) + slice.command.weight_panel_stride +
      (slice.segments.empty() ? 0 : plain_offset_bytes(slice.segments[0]));
  multiply_tiles<Form>({product.windows, product.scratch, offsets.data(), product.sums, upcoming,
                        slice.groups * Form::kWordsPerGroup, product.accumulate},
                       0, slice.positions);
  if constexpr (kZeroPointsComeLast && size_of(Form::kInput) == 1) {
    Form::add_weight_zero_terms(slice, product);
  }
}

using SliceSums = std::array<std::uint32_t, kSlicePositions * kPanelColumns>;

/// The slice's own sums are exact in 32 bits, and are then added to those of 64.
void multiply_wide_panel(const MatrixSlice& slice, const PanelProduct& product) {
  alignas(HWY_MAX_BYTES) SliceSums partial;  // written before it is read
  PanelProduct narrow = product;
  narrow.sums = partial.data();
  narrow.accumulate = false;
  multiply_panel<WordPairs>(slice, narrow);
  const hn::ScalableTag<std::int64_t> wide;
  const hn::Rebind<std::int32_t, decltype(wide)> half;
  auto* sums = reinterpret_cast<std::int64_t*>(product.sums);
  const auto* addends = reinterpret_cast<const std::int32_t*>(partial.data());
  for (std::int64_t i = 0, end = slice.positions * kPanelColumns; i < end; i += hn::Lanes(wide)) {
    const auto earlier = product.accumulate ? hn::Load(wide, sums + i) : hn::Zero(wide);
    hn::Store(hn::Add(earlier, hn::PromoteTo(wide, hn::Load(half, addends + i))), wide, sums + i);
  }
}

/// With its bias a wide sum becomes an f32, and then converts as the sum of a float product does.
OverflowBits convert_wide_panel(const MatrixSlice& slice, const PanelOutput& output) {
  alignas(HWY_MAX_BYTES) SliceSums reals;  // written before it is read
  const auto* sums = reinterpret_cast<const std::int64_t*>(output.sums);
  PanelParameters parameters = *output.parameters;
  for (std::int64_t row = 0, end = slice.positions * kPanelColumns; row < end;
       row += kPanelColumns) {
    for (int column = 0; column < kPanelColumns; ++column) {
      const auto bias = static_cast<std::int32_t>(parameters.biases[column]);
      reals[row + column] =
          std::bit_cast<std::uint32_t>(static_cast<float>(sums[row + column] + bias));
    }
  }
  parameters.biases = {};
  PanelOutput biased = output;
  biased.sums = reals.data();
  biased.parameters = &parameters;
  return convert_panel<true>(slice, biased);
}

template <typename Form, bool FloatSums>
MatrixKernels kernels_of() {
  return {kCachedWeightBytes / kWeightLineBytes / Form::kWordsPerGroup, Form::kWordsPerGroup,
          prepare_windows<Form>, multiply_panel<Form>, convert_panel<FloatSums>};
}

MatrixKernels choose_matrix_kernels(DataType input_type) {
  if (has_wide_sums(input_type)) {
    return {WordPairs::kExactGroups, WordPairs::kWordsPerGroup, prepare_windows<WordPairs>,
            multiply_wide_panel, convert_wide_panel};
  }
  if (input_type == DataType::f16) {
    return kernels_of<WidenedFloats<DataType::f16>, true>();
  }
  if (input_type == DataType::bf16) {
    return kernels_of<WidenedFloats<DataType::bf16>, true>();
  }
#if HWY_TARGET == HWY_AVX3
  if (ByteDotProducts::is_available()) {
    return kernels_of<ByteDotProducts, false>();
  }
#endif
  return kernels_of<WidenedIntegers, false>();
}

DiagonalKernels choose_diagonal_kernels(DataType input_type) {
  if (input_type == DataType::f16) {
    return {find_f16_diagonal, multiply_diagonal<DataType::f16>};
  }
  return {find_byte_diagonal, multiply_diagonal<DataType::u8>};
}

}  // namespace
}  // namespace vnpu::hw::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vnpu::hw {

HWY_EXPORT(choose_matrix_kernels);
HWY_EXPORT(choose_diagonal_kernels);

MatrixKernels matrix_kernels(DataType input_type) {
  return HWY_DYNAMIC_DISPATCH(choose_matrix_kernels)(input_type);
}

DiagonalKernels diagonal_kernels(DataType input_type) {
  return HWY_DYNAMIC_DISPATCH(choose_diagonal_kernels)(input_type);
}

}  // namespace vnpu::hw
#endif
