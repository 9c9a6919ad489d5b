#include "hw_models/matrix/matrix_kernels.hpp"

#include "spec/support/arithmetic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hw_models/matrix/matrix_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "hw_models/matrix/conversion-inl.hpp"
#include "hw_models/matrix/product_forms-inl.hpp"
#include "hw_models/matrix/windows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace vnpu::hw::HWY_NAMESPACE {
namespace {

constexpr std::int64_t kCachedWeightBytes = 20 * kKiB;

/// A tile of sums is this many positions by two vectors, and stays in the host's registers.
constexpr int kTilePositions = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 8 : 6;

template <typename Form>
const std::uint32_t* prepare_windows(const MatrixSlice& slice, std::uint32_t* groups,
                                     std::uint32_t* widened) {
  WindowCopier(slice).copy(reinterpret_cast<std::uint8_t*>(groups));
  return Form::prepare(slice, groups, widened);
}

template <typename Form>
void pack_weights(const MatrixSlice& slice, const PanelProduct product) {
  const DataType type = slice.command.weight_type;
  std::uint32_t* words = product.scratch;
  for (const TapSegment& segment : slice.segments) {
    const std::uint8_t* line = product.weights + segment.weight_offset_bytes;
    for (std::int64_t left = segment.channel_bytes; left > 0; left -= kWeightGroupBytes) {
      Form::pack_line(type, product, line, left < kWeightGroupBytes, words);
      line += kWeightLineBytes;
      words += Form::kWordsPerGroup * kPanelColumns;
    }
  }
}

struct TileOperands {
  const std::uint32_t* activations;  // `words` for each position
  const std::uint32_t* weights;      // a row of 32 for each word
  const std::uint32_t* offsets;      // integers to add to each column
  std::uint32_t* sums;
  std::uintptr_t upcoming;  // where the next panel's weights probably are
  std::int64_t words;
  bool accumulate;
};

template <typename Form, int Positions>
HWY_INLINE void multiply_tile(const TileOperands& tile, std::int64_t position, int column) {
  const BitsTag tag;
  const std::uint32_t* activations = tile.activations + (position * tile.words);
  const std::uint32_t* weights = tile.weights + column;
  std::uint32_t* sums = tile.sums + (position * kPanelColumns) + column;
  // Two tiles together fetch the next panel's weights, so that packing them need not wait.
  constexpr int kHalfLineBytes = kWeightLineBytes / 2;
  const std::uintptr_t upcoming =
      tile.upcoming + (position / Positions % 2 * tile.words * kHalfLineBytes);
  // The constructor of a std::array is compiled without the instruction set that NEON vectors need.
  Bits low[Positions];
  Bits high[Positions];
  HWY_UNROLL(8)
  for (int i = 0; i < Positions; ++i) {
    low[i] = hn::LoadU(tag, tile.offsets + column);
    high[i] = hn::LoadU(tag, tile.offsets + column + kHostLanes);
    if (tile.accumulate) {
      low[i] = hn::Add(low[i], hn::Load(tag, sums + (i * kPanelColumns)));
      high[i] = hn::Add(high[i], hn::Load(tag, sums + (i * kPanelColumns) + kHostLanes));
    }
  }
  for (std::int64_t word = 0; word < tile.words; ++word, weights += kPanelColumns) {
    __builtin_prefetch(reinterpret_cast<const void*>(upcoming + (word * kHalfLineBytes)), 0, 2);
    const Bits low_weights = hn::Load(tag, weights);
    const Bits high_weights = hn::Load(tag, weights + kHostLanes);
    HWY_UNROLL(8)
    for (int i = 0; i < Positions; ++i) {
      const Bits activation = splat_bits(activations[(i * tile.words) + word]);
      low[i] = Form::multiply_add(activation, low_weights, low[i]);
      high[i] = Form::multiply_add(activation, high_weights, high[i]);
    }
  }
  HWY_UNROLL(8)
  for (int i = 0; i < Positions; ++i) {
    hn::Store(low[i], tag, sums + (i * kPanelColumns));
    hn::Store(high[i], tag, sums + (i * kPanelColumns) + kHostLanes);
  }
}

/// Covers the positions with tiles, and what is left with smaller ones.
template <typename Form, int Positions = kTilePositions>
HWY_NOINLINE void multiply_tiles(const TileOperands tile, std::int64_t position, std::int64_t end) {
  for (; position + Positions <= end; position += Positions) {
    for (int column = 0; column < kPanelColumns; column += 2 * kHostLanes) {
      multiply_tile<Form, Positions>(tile, position, column);
    }
  }
  if constexpr (Positions > 1) {
    multiply_tiles<Form, Positions / 2>(tile, position, end);
  }
}

template <typename Form>
void multiply_panel(const MatrixSlice& slice, const PanelProduct& product) {
  constexpr bool kZeroPointsComeLast = Form::kWordsPerGroup == 1;
  pack_weights<Form>(slice, product);
  std::array<std::uint32_t, kPanelColumns> offsets{};
  if constexpr (kZeroPointsComeLast) {
    if (unsigned_input_zero(slice.command) != 0) {
      Form::input_zero_terms(slice, product.scratch, offsets.data());
    }
  }
  const std::uintptr_t upcoming =
      reinterpret_cast<std::uintptr_t>(product.weights) + slice.command.weight_panel_stride +
      (slice.segments.empty() ? 0 : slice.segments[0].weight_offset_bytes);
  multiply_tiles<Form>({product.activations, product.scratch, offsets.data(), product.sums,
                        upcoming, slice.groups * Form::kWordsPerGroup, product.accumulate},
                       0, slice.positions);
  if constexpr (kZeroPointsComeLast) {
    Form::add_weight_zero_terms(slice, product);
  }
}

template <typename Form, bool FloatSums>
MatrixKernels kernels_of() {
  return {kCachedWeightBytes / kWeightLineBytes / Form::kWordsPerGroup, prepare_windows<Form>,
          multiply_panel<Form>, convert_panel<FloatSums>};
}

MatrixKernels choose_matrix_kernels(DataType input_type) {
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

}  // namespace
}  // namespace vnpu::hw::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vnpu::hw {

HWY_EXPORT(choose_matrix_kernels);

MatrixKernels matrix_kernels(DataType input_type) {
  return HWY_DYNAMIC_DISPATCH(choose_matrix_kernels)(input_type);
}

}  // namespace vnpu::hw
#endif
