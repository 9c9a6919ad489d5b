#pragma once

#include <cstdint>

#include "spec/commands/encoding.hpp"
#include "spec/data_type.hpp"
#include "spec/support/arithmetic.hpp"

// The storage formats of a matrix.multiply's weights, and their sizes.

namespace vnpu {

/// Sparse weights store kSparseKept of every kSparseRun consecutive channels.
inline constexpr std::int64_t kSparseRun = 4;
inline constexpr std::int64_t kSparseKept = 2;
inline constexpr std::int64_t kSparseIndexBits = 2;

/// A block's channels are a multiple of this, so that it fills whole lines in any format.
inline constexpr std::int64_t kBlockGranule = 8;

/// The size of a block's scales, which are 16-bit floats.
inline constexpr std::int64_t kBlockScalesBytes = 2 * kPanelColumns;

/// The weights of one tap of one panel are a sequence of equal strips. Each strip can be decoded
/// alone: it has a header, lines of weights and, if sparse, a line of indices.
struct WeightCoding {
  DataType type = DataType::i8;
  WeightFormat format = WeightFormat::plain;
  std::int64_t block_channels = 0;
  bool block_zeros = false;

  [[nodiscard]] constexpr bool is_plain() const {
    return format == WeightFormat::plain && block_channels == 0;
  }
  [[nodiscard]] constexpr bool is_sparse() const { return format == WeightFormat::sparse; }
  [[nodiscard]] constexpr bool is_grouped() const { return format >= WeightFormat::groups_of_2; }
  /// Of grouped weights: the channels of a strip that each column has.
  [[nodiscard]] constexpr std::int64_t group_channels() const {
    return 2 << (static_cast<int>(format) - static_cast<int>(WeightFormat::groups_of_2));
  }

  [[nodiscard]] constexpr std::int64_t weight_bits() const {
    return format == WeightFormat::nibbles ? 4 : 8 * size_of(type);
  }
  [[nodiscard]] constexpr std::int64_t weights_per_group() const {
    return 8 * kWeightGroupBytes / weight_bits();
  }

  [[nodiscard]] constexpr std::int64_t strip_channels() const {
    if (is_sparse()) {
      return kSparseStripChannels;
    }
    if (is_grouped()) {
      return kPanelColumns;
    }
    return block_channels > 0 ? block_channels : weights_per_group();
  }
  [[nodiscard]] constexpr std::int64_t header_bytes() const {
    return block_channels == 0 ? 0 : kBlockScalesBytes + (block_zeros ? kPanelColumns : 0);
  }
  /// The lines of weights in a strip, not counting the line of indices.
  [[nodiscard]] constexpr std::int64_t strip_lines() const {
    if (is_grouped()) {
      return ceil_div(group_channels(), weights_per_group());
    }
    return strip_channels() / (is_sparse() ? kSparseRun / kSparseKept : 1) / weights_per_group();
  }
  [[nodiscard]] constexpr std::int64_t strip_bytes() const {
    return header_bytes() + ((strip_lines() + (is_sparse() ? 1 : 0)) * kWeightLineBytes);
  }

  [[nodiscard]] constexpr std::int64_t strips(std::int64_t channels) const {
    return ceil_div(channels, strip_channels());
  }
  [[nodiscard]] constexpr std::int64_t tap_bytes(std::int64_t channels) const {
    return strips(channels) * strip_bytes();
  }
  /// The size of this many weights, including their share of headers and indices, but no padding.
  [[nodiscard]] constexpr std::int64_t bytes_of(std::int64_t weights) const {
    const std::int64_t in_strip = strip_channels() * kPanelColumns;
    return (weights / in_strip * strip_bytes()) +
           ceil_div(weights % in_strip * strip_bytes(), in_strip);
  }
};

constexpr WeightCoding weight_coding(const command::MatrixMultiply& command) {
  return {command.weight_type, command.weight_format, command.block_channels,
          command.block_zeros != 0};
}

/// Whether inputs of this type sum in 64 bits.
constexpr bool has_wide_sums(DataType input_type) { return is_16_bit_integer(input_type); }

constexpr std::int64_t accumulators_per_sum(DataType input_type) {
  return has_wide_sums(input_type) ? 2 : 1;
}

}  // namespace vnpu
