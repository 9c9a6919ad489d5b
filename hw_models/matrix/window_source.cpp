#include "hw_models/matrix/window_source.hpp"

#include <algorithm>

#include "spec/data_type.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::hw {
namespace {

/// A band should stay in the host's second-level cache.
constexpr double kMostBandBytes = 512 * kKiB;

/// Pixels that lie a multiple of 1 KiB apart would compete for a few sets of the host's cache.
std::int64_t spaced_groups(std::int64_t groups) {
  constexpr std::int64_t kAliasingGroups = 128;
  constexpr std::int64_t kHostLineGroups = 16;
  return groups % kAliasingGroups == 0 ? groups + kHostLineGroups : groups;
}

std::int64_t covered(std::int64_t outputs, std::int64_t stride, std::int64_t taps,
                     std::int64_t dilation) {
  return ((outputs - 1) * stride) + ((taps - 1) * dilation) + 1;
}

/// Only the pixels that a command reads are known to lie in VTCM.
bool reads_all_covered(std::int64_t outputs, std::int64_t stride, std::int64_t taps,
                       std::int64_t dilation) {
  return (dilation == 1 && stride > 0 && stride <= taps) || (stride == 1 && dilation <= outputs);
}

}  // namespace

WindowSource::WindowSource(const command::MatrixMultiply& command, const MatrixKernels& kernels,
                           ScratchBuffer& scratch, std::int64_t end_position)
    : command_(command),
      kernels_(kernels),
      scratch_(scratch),
      end_position_(end_position),
      pixel_groups_(spaced_groups(
          ceil_div(command.channels * size_of(command.input_type), kWeightGroupBytes))),
      band_width_(covered(command.output_width, command.stride_x, command.kernel_width,
                          command.dilation_x)),
      band_rows_(count_band_rows()) {}

std::int64_t WindowSource::count_band_rows() const {
  const command::MatrixMultiply& m = command_;
  if (m.channels == 0 || m.kernel_height * m.kernel_width <= m.stride_y * m.stride_x ||
      !reads_all_covered(m.output_height, m.stride_y, m.kernel_height, m.dilation_y) ||
      !reads_all_covered(m.output_width, m.stride_x, m.kernel_width, m.dilation_x)) {
    return 0;
  }
  const double row_bytes = static_cast<double>(band_width_) *
                           static_cast<double>(pixel_groups_ * kernels_.words_per_group) *
                           sizeof(std::uint32_t);
  const std::int64_t spare_rows = static_cast<std::int64_t>(kMostBandBytes / row_bytes) -
                                  covered(1, m.stride_y, m.kernel_height, m.dilation_y);
  const std::int64_t rows = floor_div(spare_rows, m.stride_y) + 1;
  const std::int64_t slice_rows = ceil_div(kSlicePositions - 1, m.output_width) + 1;
  return rows >= std::min(slice_rows, m.output_height) ? rows : 0;
}

HostWindows WindowSource::windows_of(const MatrixSlice& slice) {
  if (band_rows_ == 0) {
    const std::int64_t words = slice.groups * kernels_.words_per_group;
    for (std::int64_t position = 0; position < slice.positions; ++position) {
      starts_[position] = static_cast<std::int32_t>(position * words);
    }
    runs_ = {{0, words}};
    return {copy(slice), starts_.data(), runs_};
  }
  if (slice.first_position + slice.positions > band_end_row_ * command_.output_width) {
    copy_band(slice);
  }
  point_into_band(slice);
  return {band_, starts_.data(), runs_};
}

const std::uint32_t* WindowSource::copy(const MatrixSlice& slice) {
  auto* words =
      scratch_.reserve<std::uint32_t>(slice.positions * slice.groups * kernels_.words_per_group);
  kernels_.prepare(slice, words);
  return words;
}

// The padded input is the windows of a command with one tap and no stride.
void WindowSource::copy_band(const MatrixSlice& slice) {
  const command::MatrixMultiply& m = command_;
  band_first_row_ = slice.first_position / m.output_width;
  band_end_row_ = std::min(band_first_row_ + band_rows_, ceil_div(end_position_, m.output_width));
  command::MatrixMultiply pixels = m;
  pixels.kernel_height = pixels.kernel_width = pixels.stride_y = pixels.stride_x = 1;
  pixels.output_width = band_width_;
  const TapSegment tap{.channel_bytes = m.channels * size_of(m.input_type)};
  const std::int64_t rows =
      covered(band_end_row_ - band_first_row_, m.stride_y, m.kernel_height, m.dilation_y);
  band_ = copy({.command = pixels,
                .vtcm = slice.vtcm,
                .vtcm_bytes = slice.vtcm_bytes,
                .first_position = band_first_row_ * m.stride_y * band_width_,
                .positions = rows * band_width_,
                .segments = {&tap, 1},
                .groups = pixel_groups_});
}

void WindowSource::point_into_band(const MatrixSlice& slice) {
  const command::MatrixMultiply& m = command_;
  const std::int64_t pixel_words = pixel_groups_ * kernels_.words_per_group;
  std::int64_t y = (slice.first_position / m.output_width) - band_first_row_;
  std::int64_t x = slice.first_position % m.output_width;
  for (std::int64_t position = 0; position < slice.positions; ++position) {
    const std::int64_t pixel = (y * m.stride_y * band_width_) + (x * m.stride_x);
    starts_[position] = static_cast<std::int32_t>(pixel * pixel_words);
    if (++x == m.output_width) {
      x = 0;
      ++y;
    }
  }
  runs_.clear();
  for (const TapSegment& segment : slice.segments) {
    const auto words_of = [&](std::int64_t bytes) {
      return ceil_div(bytes, kWeightGroupBytes) * kernels_.words_per_group;
    };
    const std::int64_t pixel = (segment.row_offset * band_width_) + segment.pixel_offset;
    const std::int64_t first = (pixel * pixel_words) + words_of(segment.channel_offset_bytes);
    if (runs_.empty() || runs_.back().end != first) {
      runs_.push_back({first, first});
    }
    runs_.back().end += words_of(segment.channel_bytes);
  }
}

}  // namespace vnpu::hw
