#pragma once

#include <vector>

#include "compiler/frontend/onnx/operator.hpp"

// Reads the window attributes of convolution and pooling operators.

namespace vnpu::compiler {

/// How a kernel slides over the spatial axes of a convolution's or pooling's input.
struct Window {
  std::vector<WindowAxis> axes;
  Shape pad_after;  // only pooling needs it
  Shape output;     // spatial extents

  /// The slice of the input that the tap at `position` reads, over all output positions.
  [[nodiscard]] Slice under_tap(const Shape& position) const;
};

/// An attribute for delegating to AveragePool: count_include_pad also counts the positions that
/// ceil_mode adds beyond the padding.
inline constexpr const char* kCountsWholeWindows = "counts whole windows";

/// Reads an attribute of `count` values. Each must be at least `least`, which is also the default.
Shape window_list(const OnnxNode& node, const char* name, std::size_t count, std::int64_t least);

/// `auto_pad`: NOTSET, SAME_UPPER, SAME_LOWER or VALID.
std::string padding_mode(const OnnxNode& node);

/// Reads `strides`, `dilations`, `pads`, `auto_pad` and `ceil_mode`. `input` is [N, C, spatial...].
Window read_window(const OnnxNode& node, const Shape& input, const Shape& kernel);

}  // namespace vnpu::compiler
