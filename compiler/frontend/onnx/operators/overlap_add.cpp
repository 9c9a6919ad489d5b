// Col2Im. Along an axis of stride s, a block's tap at offset s * lag + phase lands on that phase of
// the position `lag` after the block's own. So the taps of each lag are one shifted copy, those
// copies are summed, and one transposition then interleaves the phases.

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "compiler/frontend/onnx/operators/window.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

/// Puts `spacing` - 1 zeros after each position of the axis.
TensorId spaced_out(GraphBuilder& build, TensorId input, std::int64_t axis, std::int64_t spacing) {
  Shape shape = build.shape(input);
  if (spacing == 1 || shape[axis] == 1) {
    return input;
  }
  Shape apart = shape;
  apart.insert(apart.begin() + axis + 1, 1);
  shape[axis] *= spacing;
  return build.reshape(build.slice(build.reshape(input, apart), axis + 1, 0, spacing), shape);
}

/// The axis of taps becomes one of phases, and the axis of blocks grows by the greatest lag.
TensorId add_overlaps(GraphBuilder& build, TensorId input, const WindowAxis& window,
                      std::int64_t taps_axis, std::int64_t blocks_axis) {
  Shape shape = build.shape(input);
  shape[taps_axis] = window.stride;
  shape[blocks_axis] += (window.size - 1) * window.dilation / window.stride;
  TensorId sum = kOmitted;
  for (std::int64_t first = 0, end = 0; first < window.size; first = end) {
    const std::int64_t lag = first * window.dilation / window.stride;
    end = std::min(ceil_div((lag + 1) * window.stride, window.dilation), window.size);
    TensorId part = spaced_out(build, build.slice(input, taps_axis, first, end - first), taps_axis,
                               window.dilation);
    Slice shift{Shape(shape.size(), 0), Shape(shape.size(), 1)};
    shift.start[taps_axis] = (lag * window.stride) - (first * window.dilation);
    shift.start[blocks_axis] = -lag;
    if (build.shape(part) != shape || shift.start != Shape(shape.size(), 0)) {
      part = build.emit(shift, {part}, build.type(part), shape);
    }
    sum = first == 0 ? part : build.binary(Function::add, sum, part);
  }
  return sum;
}

/// What `add_overlaps` costs: its shifted copies, and then the phases of each.
std::pair<std::int64_t, std::int64_t> cost_of_overlaps(const WindowAxis& window) {
  return {std::min(window.size, ((window.size - 1) * window.dilation / window.stride) + 1),
          window.stride};
}

void import_columns_to_image(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const Shape columns = build.shape(node.number_input(0));
  const Shape extents = node.integers_from(1);
  const Shape block = node.integers_from(2);
  const std::int64_t axes = std::ssize(extents);
  require_valid(columns.size() == 3, "its input must have 3 axes");
  node.require_support(axes <= 5, fmt::format("an image of {} axes", axes));
  Shape image{columns[0], 1};
  image.insert(image.end(), extents.begin(), extents.end());
  check_shape(image);
  const Window window = read_window(node, image, block);
  require_valid(
      columns[1] % element_count(block) == 0 && columns[2] == element_count(window.output),
      fmt::format("its input is {}, but the image has {} blocks of {}", format_shape(columns),
                  format_shape(window.output), format_shape(block)));
  image[1] = columns[1] / element_count(block);
  Shape cut{image[0] * image[1]};
  cut.insert(cut.end(), block.begin(), block.end());
  cut.insert(cut.end(), window.output.begin(), window.output.end());
  TensorId result = build.reshape(node.input(0), cut);
  Shape order{0};
  Shape padded{image[0], image[1]};
  for (std::int64_t axis = 0; axis < axes; ++axis) {
    // A tap lands at block x stride + tap x dilation, so blocks and taps may swap their roles.
    WindowAxis along = window.axes[axis];
    const WindowAxis swapped{window.output[axis], along.dilation, along.stride};
    std::int64_t taps_axis = 1 + axis;
    std::int64_t blocks_axis = 1 + axes + axis;
    if (cost_of_overlaps(swapped) < cost_of_overlaps(along)) {
      along = swapped;
      std::swap(taps_axis, blocks_axis);
    }
    result = add_overlaps(build, result, along, taps_axis, blocks_axis);
    order.insert(order.end(), {blocks_axis, taps_axis});
    padded.push_back(build.shape(result)[blocks_axis] * along.stride);
  }
  result = build.reshape(build.transpose(result, order), padded);
  for (std::int64_t axis = 0; axis < axes; ++axis) {
    result = build.slice(result, axis + 2, window.axes[axis].pad_before, extents[axis]);
  }
  node.give(result);
}

}  // namespace

OnnxOperators overlap_add_operators() {
  return {
      {"Col2Im", 3, 3, "dilations pads strides", "1 to 5 spatial axes.", import_columns_to_image}};
}

}  // namespace vnpu::compiler
