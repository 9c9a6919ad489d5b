#pragma once

#include <cstdint>

// A product of 16-bit inputs by 8-bit weights in one pass. The f32 kernel needs one for each byte
// of the inputs, and gives the same sums.

namespace vnpu::compiler::reference {

/// The matrices are dense, and hold integers without their zero points.
struct WordProduct {
  const float* left = nullptr;   // [rows, depth]
  const float* right = nullptr;  // [depth, columns], from -255 to 255
  double* sums = nullptr;        // [rows, columns], which are added to
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  std::int32_t centre = 0;  // left - centre fits an i16
};

using WordKernel = void (*)(const WordProduct&);

/// Null if the host lacks the instructions.
WordKernel word_kernel();

}  // namespace vnpu::compiler::reference
