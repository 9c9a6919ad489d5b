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
#include <array>
#include <cstring>

#include "hw_models/datapath/floats-inl.hpp"
#include "hw_models/matrix/matrix_kernels.hpp"
#include "hw_models/matrix/product_forms-inl.hpp"
#include "spec/data_type.hpp"

HWY_BEFORE_NAMESPACE();
namespace vnpu::hw::HWY_NAMESPACE {

/// Copies the window of each position of a slice, back to back, as the words of a form. Padding, of
/// positions and of channels, is the input's zero. Copies are whole vectors: the next overwrites
/// each one's excess.
template <typename Form>
class WindowCopier {
 public:
  HWY_INLINE explicit WindowCopier(const MatrixSlice& slice)
      : command_(slice.command), slice_(slice), coding_(Form::input_coding(command_)) {
    std::array<std::uint32_t, kHostLanes> zeros{};
    zeros.fill(size_of(command_.input_type) == 1 ? (command_.input_zero & 0xFF) * 0x01010101U
                                                 : (command_.input_zero & 0xFFFF) * 0x00010001U);
    zero_word_ =
        hn::GetLane(Form::read(reinterpret_cast<const std::uint8_t*>(zeros.data()), coding_));
  }

  HWY_INLINE void copy(std::uint8_t* destination) const {
    const command::MatrixMultiply& m = command_;
    const std::int64_t last_row = (m.kernel_height - 1) * m.dilation_y;
    const std::int64_t last_pixel = (m.kernel_width - 1) * m.dilation_x;
    const std::int64_t tap_bytes = m.channels * size_of(m.input_type);
    const std::int64_t last_safe_tap = slice_.vtcm_bytes - tap_bytes - kReadBytes;
    const std::int64_t window_bytes = slice_.groups * kWeightGroupBytes;
    const bool windows_touch = m.kernel_height * m.kernel_width == 1 && m.stride_x == 1 &&
                               m.input_pixel_stride == window_bytes && tap_bytes == window_bytes;
    std::int64_t y = slice_.first_position / m.output_width;
    std::int64_t x = slice_.first_position % m.output_width;
    for (std::int64_t left = slice_.groups > 0 ? slice_.positions : 0; left > 0;) {
      const std::int64_t row = (y * m.stride_y) - m.pad_top;
      const std::int64_t pixel = (x * m.stride_x) - m.pad_left;
      std::int64_t copied = 1;
      if (windows_touch && is_inside(row, pixel)) {
        copied = std::min({left, m.output_width - x, m.input_width - pixel});
        copy_near_end(address_of(row, pixel), copied * window_bytes, destination);
      } else if (!is_inside(row, pixel) || !is_inside(row + last_row, pixel + last_pixel) ||
                 address_of(row + last_row, pixel + last_pixel) > last_safe_tap) {
        copy_edge_window(row, pixel, destination);
      } else {
        copy_inner_window(slice_.vtcm + address_of(row, pixel), destination);
      }
      destination += copied * window_bytes * kGrowth;
      left -= copied;
      x += copied;
      if (x == m.output_width) {
        x = 0;
        ++y;
      }
    }
  }

 private:
  static constexpr std::int64_t kGrowth = Form::kWordsPerGroup;
  static constexpr std::int64_t kReadBytes = kHostLanes * kWeightGroupBytes / kGrowth;
  static constexpr std::int64_t kWindowsAhead = 8;

  HWY_INLINE bool is_inside(std::int64_t row, std::int64_t pixel) const {
    return row >= 0 && row < command_.input_height && pixel >= 0 && pixel < command_.input_width;
  }

  HWY_INLINE std::int64_t address_of(std::int64_t row, std::int64_t pixel) const {
    return command_.input + (row * command_.input_row_stride) +
           (pixel * command_.input_pixel_stride);
  }

  static HWY_INLINE void store(Bits words, std::uint8_t* destination) {
    hn::StoreU(words, BitsTag(), reinterpret_cast<std::uint32_t*>(destination));
  }

  HWY_INLINE void copy_vectors(const std::uint8_t* source, std::int64_t bytes,
                               std::uint8_t* destination) const {
    // The host does not foresee the next windows if they are far apart.
    const std::uintptr_t upcoming =
        reinterpret_cast<std::uintptr_t>(source) +
        (kWindowsAhead * command_.stride_x * command_.input_pixel_stride);
    for (std::int64_t i = 0; i < bytes; i += kReadBytes) {
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming + i), 0, 2);
      store(Form::read(source + i, coding_), destination + (i * kGrowth));
    }
  }

  /// The same, where the last vector may pass the end of VTCM.
  HWY_INLINE void copy_near_end(std::int64_t address, std::int64_t bytes,
                                std::uint8_t* destination) const {
    const bool fits = address + bytes + kReadBytes <= slice_.vtcm_bytes;
    const std::int64_t direct_bytes = fits ? bytes : bytes / kReadBytes * kReadBytes;
    copy_vectors(slice_.vtcm + address, direct_bytes, destination);
    if (direct_bytes < bytes) {
      std::array<std::uint8_t, kReadBytes> last{};
      std::memcpy(last.data(), slice_.vtcm + address + direct_bytes, bytes - direct_bytes);
      store(Form::read(last.data(), coding_), destination + (direct_bytes * kGrowth));
    }
  }

  /// Pads the segment's last group, and returns where the next segment goes.
  HWY_INLINE std::uint8_t* finish_segment(std::uint8_t* destination, std::int64_t bytes) const {
    const std::uint64_t zeros = zero_word_ * std::uint64_t{0x100000001};
    std::memcpy(destination + (bytes * kGrowth), &zeros, sizeof zeros);
    return destination + (((bytes + kWeightGroupBytes - 1) & -kWeightGroupBytes) * kGrowth);
  }

  HWY_INLINE void copy_inner_window(const std::uint8_t* window, std::uint8_t* destination) const {
    for (const TapSegment& segment : slice_.segments) {
      const std::int64_t bytes = segment.channel_bytes;
      copy_vectors(window + segment.input_offset_bytes, bytes, destination);
      destination = finish_segment(destination, bytes);
    }
  }

  HWY_INLINE void copy_edge_window(std::int64_t window_row, std::int64_t window_pixel,
                                   std::uint8_t* destination) const {
    for (const TapSegment& segment : slice_.segments) {
      const std::int64_t bytes = segment.channel_bytes;
      const std::int64_t row = window_row + segment.row_offset;
      const std::int64_t pixel = window_pixel + segment.pixel_offset;
      if (is_inside(row, pixel)) {
        copy_near_end(address_of(row, pixel) + segment.channel_offset_bytes, bytes, destination);
      } else {
        for (std::int64_t i = 0; i < bytes; i += kReadBytes) {
          store(splat_bits(zero_word_), destination + (i * kGrowth));
        }
      }
      destination = finish_segment(destination, bytes);
    }
  }

  // Copies, so that the compiler knows that no store changes them.
  command::MatrixMultiply command_;
  MatrixSlice slice_;
  InputCoding coding_;
  std::uint32_t zero_word_ = 0;
};

}  // namespace vnpu::hw::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
