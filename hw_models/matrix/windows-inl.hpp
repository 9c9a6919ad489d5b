// The windowed read of activations.

// Highway includes this file again for each instruction set.
#if defined(VNPU_WINDOWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef VNPU_WINDOWS_INL
#undef VNPU_WINDOWS_INL
#else
#define VNPU_WINDOWS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "hw_models/datapath/floats-inl.hpp"
#include "hw_models/matrix/matrix_kernels.hpp"
#include "spec/data_type.hpp"

HWY_BEFORE_NAMESPACE();
namespace vnpu::hw::HWY_NAMESPACE {

/// Copies the windows of some positions of a slice, back to back. Padding, of positions and of
/// channels, is the input's zero. Copies are whole vectors: the next overwrites each one's excess.
class WindowCopier {
 public:
  explicit WindowCopier(const MatrixSlice& slice)
      : command_(slice.command),
        slice_(slice),
        zero_group_(size_of(command_.input_type) == 1
                        ? (command_.input_zero & 0xFF) * 0x01010101U
                        : (command_.input_zero & 0xFFFF) * 0x00010001U) {}

  HWY_INLINE void copy(std::int64_t first_position, std::int64_t positions,
                       std::uint32_t* groups) const {
    const command::MatrixMultiply& m = command_;
    const std::int64_t last_row = (m.kernel_height - 1) * m.dilation_y;
    const std::int64_t last_pixel = (m.kernel_width - 1) * m.dilation_x;
    const std::int64_t tap_bytes = m.channels * size_of(m.input_type);
    const std::int64_t last_safe_tap = slice_.vtcm_bytes - tap_bytes - kOverreadBytes;
    const std::int64_t window_bytes = slice_.groups * kWeightGroupBytes;
    const bool windows_touch = m.kernel_height * m.kernel_width == 1 && m.stride_x == 1 &&
                               m.input_pixel_stride == window_bytes && tap_bytes == window_bytes;
    auto* destination = reinterpret_cast<std::uint8_t*>(groups);
    std::int64_t y = first_position / m.output_width;
    std::int64_t x = first_position % m.output_width;
    for (std::int64_t left = slice_.groups > 0 ? positions : 0; left > 0;) {
      const std::int64_t row = (y * m.stride_y) - m.pad_top;
      const std::int64_t pixel = (x * m.stride_x) - m.pad_left;
      std::int64_t copied = 1;
      if (windows_touch && is_inside(row, pixel)) {
        copied = std::min({left, m.output_width - x, m.input_width - pixel});
        std::memcpy(destination, slice_.vtcm + address_of(row, pixel), copied * window_bytes);
      } else if (!is_inside(row, pixel) || !is_inside(row + last_row, pixel + last_pixel) ||
                 address_of(row + last_row, pixel + last_pixel) > last_safe_tap) {
        copy_edge_window(row, pixel, destination);
      } else if (tap_bytes <= kWeightGroupBytes) {
        copy_thin_window(slice_.vtcm + address_of(row, pixel), tap_bytes, destination);
      } else {
        copy_inner_window(slice_.vtcm + address_of(row, pixel), destination);
      }
      destination += copied * window_bytes;
      left -= copied;
      x += copied;
      if (x == m.output_width) {
        x = 0;
        ++y;
      }
    }
  }

 private:
  using ByteTag = hn::ScalableTag<std::uint8_t>;
  static constexpr std::int64_t kVectorStep = hn::MaxLanes(ByteTag());
  static constexpr std::int64_t kWindowsAhead = 8;
  static constexpr std::int64_t kOverreadBytes =
      std::max<std::int64_t>(kVectorStep, kWeightGroupBytes);

  HWY_INLINE bool is_inside(std::int64_t row, std::int64_t pixel) const {
    return row >= 0 && row < command_.input_height && pixel >= 0 && pixel < command_.input_width;
  }

  HWY_INLINE std::int64_t address_of(std::int64_t row, std::int64_t pixel) const {
    return command_.input + (row * command_.input_row_stride) +
           (pixel * command_.input_pixel_stride);
  }

  HWY_INLINE void copy_vectors(const std::uint8_t* source, std::int64_t bytes,
                               std::uint8_t* destination) const {
    // The host does not foresee the next windows if they are far apart.
    const std::uintptr_t upcoming =
        reinterpret_cast<std::uintptr_t>(source) +
        (kWindowsAhead * command_.stride_x * command_.input_pixel_stride);
    for (std::int64_t i = 0; i < bytes; i += kVectorStep) {
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming + i));
      hn::StoreU(hn::LoadU(ByteTag(), source + i), ByteTag(), destination + i);
    }
  }

  /// Pads the segment's last group, and returns where the next segment goes.
  HWY_INLINE std::uint8_t* finish_segment(std::uint8_t* destination, std::int64_t bytes) const {
    std::memcpy(destination + bytes, &zero_group_, sizeof zero_group_);
    return destination + ((bytes + kWeightGroupBytes - 1) & -kWeightGroupBytes);
  }

  HWY_INLINE void copy_inner_window(const std::uint8_t* window, std::uint8_t* destination) const {
    for (const TapSegment& segment : slice_.segments) {
      const std::int64_t bytes = segment.channel_bytes;
      copy_vectors(window + segment.input_offset_bytes, bytes, destination);
      destination = finish_segment(destination, bytes);
    }
  }

  /// Each tap is one group.
  HWY_INLINE void copy_thin_window(const std::uint8_t* window, std::int64_t tap_bytes,
                                   std::uint8_t* destination) const {
    const auto padding = static_cast<std::uint32_t>(~std::uint64_t{0} << (8 * tap_bytes));
    HWY_UNROLL(4)
    for (const TapSegment& segment : slice_.segments) {
      std::uint32_t group = 0;
      std::memcpy(&group, window + segment.input_offset_bytes, sizeof group);
      group = (group & ~padding) | (zero_group_ & padding);
      std::memcpy(destination, &group, sizeof group);
      destination += sizeof group;
    }
  }

  HWY_INLINE void copy_edge_window(std::int64_t window_row, std::int64_t window_pixel,
                                   std::uint8_t* destination) const {
    const hn::CappedTag<std::uint32_t, 8> words;
    const auto zero = hn::Set(words, zero_group_);
    for (const TapSegment& segment : slice_.segments) {
      const std::int64_t bytes = segment.channel_bytes;
      const std::int64_t row = window_row + segment.row_offset;
      const std::int64_t pixel = window_pixel + segment.pixel_offset;
      if (is_inside(row, pixel)) {
        const std::int64_t address = address_of(row, pixel) + segment.channel_offset_bytes;
        if (address + bytes + kOverreadBytes <= slice_.vtcm_bytes) {
          copy_vectors(slice_.vtcm + address, bytes, destination);
        } else {
          std::memcpy(destination, slice_.vtcm + address, bytes);
        }
      } else {
        for (std::int64_t i = 0; i < bytes; i += sizeof zero) {
          hn::StoreU(zero, words, reinterpret_cast<std::uint32_t*>(destination + i));
        }
      }
      destination = finish_segment(destination, bytes);
    }
  }

  // Copies, so that the compiler knows that no store changes them.
  command::MatrixMultiply command_;
  MatrixSlice slice_;
  std::uint32_t zero_group_;
};

}  // namespace vnpu::hw::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
