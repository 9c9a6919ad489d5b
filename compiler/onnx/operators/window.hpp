#pragma once

#include <vector>

#include "compiler/onnx/operator.hpp"

namespace vnpu::compiler {

/// How a kernel slides over the spatial axes of a convolution's or pooling's input.
struct Window {
  std::vector<WindowAxis> axes;
  Shape pad_after;
  Shape output;  // spatial extents
};

/// Reads `strides`, `dilations`, `pads`, `auto_pad` and `ceil_mode`. `input` is [N, C, spatial...].
Window read_window(const OnnxNode& node, const Shape& input, const Shape& kernel);

}  // namespace vnpu::compiler
