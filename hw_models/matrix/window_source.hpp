// Brings the input of a matrix command into the host's layout, a slice at a time.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "hw_models/datapath/scratch_buffer.hpp"
#include "hw_models/matrix/matrix_kernels.hpp"

namespace vnpu::hw {

/// Where windows overlap, it copies a band of the padded input once, and the windows point into
/// that. Otherwise it copies each window of the slice.
class WindowSource {
 public:
  /// Slices will come in the order of their positions, and end by `end_position`.
  WindowSource(const command::MatrixMultiply& command, const MatrixKernels& kernels,
               ScratchBuffer& scratch, std::int64_t end_position);

  /// They are valid until the next call.
  HostWindows windows_of(const MatrixSlice& slice);

 private:
  [[nodiscard]] std::int64_t count_band_rows() const;
  const std::uint32_t* copy(const MatrixSlice& slice);
  void copy_band(const MatrixSlice& slice);
  void point_into_band(const MatrixSlice& slice);

  const command::MatrixMultiply& command_;
  const MatrixKernels& kernels_;
  ScratchBuffer& scratch_;
  std::int64_t end_position_;
  std::int64_t pixel_groups_;  // from one pixel of a band to the next
  std::int64_t band_width_;
  std::int64_t band_rows_;  // of the output; 0 if each window is copied
  std::int64_t band_first_row_ = 0;
  std::int64_t band_end_row_ = 0;
  const std::uint32_t* band_ = nullptr;
  std::array<std::int32_t, kSlicePositions> starts_;
  std::vector<WordRun> runs_;
};

}  // namespace vnpu::hw
