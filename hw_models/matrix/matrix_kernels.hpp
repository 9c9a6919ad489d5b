#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "hw_models/datapath/overflow.hpp"
#include "spec/commands/encoding.hpp"

// The SIMD routines behind MatrixDatapath. A "group" is 4 bytes of consecutive channels of the
// input, which meet one line of plain or decoded weights.

namespace vnpu::hw {

/// The most positions of a slice. That has nothing to do with the target's tiles.
inline constexpr std::int64_t kSlicePositions = 240;

/// So many positions fill whole register tiles on every host.
inline constexpr std::int64_t kWholeTilesPositions = 24;

/// Consecutive channels of one kernel tap.
struct TapSegment {
  std::int64_t row_offset = 0;  // from a window's origin, in input positions
  std::int64_t pixel_offset = 0;
  std::int64_t channel_offset_bytes = 0;
  std::int64_t channel_bytes = 0;       // without the padding of the last group
  std::int64_t input_offset_bytes = 0;  // all three offsets together
  std::int64_t tap_offset_bytes = 0;    // of its weights, from the start of a panel
};

/// Some output positions and a stretch of the reduction, small enough for the host's caches.
struct MatrixSlice {
  const command::MatrixMultiply& command;
  const std::uint8_t* vtcm = nullptr;
  std::int64_t vtcm_bytes = 0;
  std::int64_t first_position = 0;
  std::int64_t positions = 0;
  std::span<const TapSegment> segments;
  std::int64_t groups = 0;  // of all segments
};

/// A panel's record in VTCM.
struct PanelParameters {
  std::array<std::uint32_t, kPanelColumns> biases;
  std::array<float, kPanelColumns> scales;
  std::array<std::uint8_t, kPanelColumns> weight_zeros;
};
static_assert(sizeof(PanelParameters) == kPanelParameterBytes);

/// The most 32-bit words that a group becomes in the host's own layout.
inline constexpr int kMaxWordsPerGroup = 2;

struct WordRun {
  std::int64_t first = 0;
  std::int64_t end = 0;
};

/// A slice's windows in the host's layout. Each is the same runs of words, from its own start.
struct HostWindows {
  const std::uint32_t* words = nullptr;
  const std::int32_t* starts = nullptr;  // by position
  std::span<const WordRun> runs;
};

struct PanelProduct {
  HostWindows windows;
  const std::uint8_t* weights = nullptr;  // the panel in VTCM
  const PanelParameters* parameters = nullptr;
  std::uint32_t* scratch = nullptr;  // room for the slice's weights in the host's layout
  std::uint32_t* sums = nullptr;     // 32 for each position, of two words each if they are wide
  bool accumulate = false;           // add to the sums, rather than start from 0
};

struct PanelOutput {
  const std::uint32_t* sums = nullptr;
  const PanelParameters* parameters = nullptr;
  std::int64_t columns = 0;
  std::uint8_t* destination = nullptr;
  std::int64_t position_stride_bytes = 0;
};

struct MatrixKernels {
  /// The most groups of a slice whose weights stay in the host's first-level cache.
  std::int64_t slice_groups;
  std::int64_t words_per_group;

  /// Copies the windows back to back to `words`, in the host's layout.
  void (*prepare)(const MatrixSlice&, std::uint32_t* words);
  void (*multiply)(const MatrixSlice&, const PanelProduct&);
  OverflowBits (*convert)(const MatrixSlice&, const PanelOutput&);
};

/// For as many channels as columns: bytes with plain weights or groups of four, or f16 with groups
/// of two. The slice has one segment for each tap, and the product's scratch has room for 32 words
/// each.
struct DiagonalKernels {
  /// Whether only the panel's diagonal has weights. If so, it is left in the scratch.
  bool (*find)(const MatrixSlice&, const PanelProduct&, std::int64_t first_column);
  /// Returns false if a float is not finite, so that the zeros matter after all.
  bool (*multiply)(const MatrixSlice&, const PanelProduct&, std::int64_t first_column);
};

/// The fastest that this host has. All give the same bits.
MatrixKernels matrix_kernels(DataType input_type);
DiagonalKernels diagonal_kernels(DataType input_type);

}  // namespace vnpu::hw
