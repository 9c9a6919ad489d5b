#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

void import_dropout(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const auto is_zero = [&](std::size_t index) {
    return node.has_input(index) &&
           integers_of(build.value(build.convert(node.input(index), DataType::mask))) == Shape{0};
  };
  const bool is_training = node.has_input(2) && !is_zero(2) && !is_zero(1);
  node.require_support(!is_training, "training mode");
  node.give(node.input(0));
  if (node.outputs.size() > 1) {
    const DataType type = node.opset < 10 ? build.type(node.input(0)) : DataType::mask;
    node.outputs[1] = build.expand(build.scalar(type, 1), build.shape(node.input(0)));
  }
}

void import_reshape(OnnxNode& node) {
  const Shape from = node.build.shape(node.input(0));
  const Shape wanted = node.integers_from(1);
  Shape shape = wanted;
  for (std::size_t axis = 0; axis < std::min(from.size(), shape.size()); ++axis) {
    shape[axis] = shape[axis] == 0 && node.integer("allowzero", 0) == 0 ? from[axis] : shape[axis];
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    check_shape(shape);
    const std::int64_t rest = element_count(shape);
    require_valid(rest > 0 && element_count(from) % rest == 0,
                  fmt::format("cannot reshape {} to {}", format_shape(from), format_shape(wanted)));
    *open = element_count(from) / rest;
  }
  node.give(node.build.reshape(node.input(0), shape));
}

void import_flatten(OnnxNode& node) {
  const Shape shape = node.build.shape(node.input(0));
  const std::int64_t axis = node.integer("axis", 1);
  const auto cut = axis == std::ssize(shape)
                       ? shape.end()
                       : shape.begin() + normalise_axis(axis, std::ssize(shape));
  node.give(node.build.reshape(
      node.input(0), {element_count({shape.begin(), cut}), element_count({cut, shape.end()})}));
}

void import_squeeze(OnnxNode& node) {
  Shape shape = node.build.shape(node.input(0));
  Shape axes = normalise_axes(node.list("axes", 1).value_or(Shape{}), std::ssize(shape));
  if (axes.empty()) {
    std::erase(shape, 1);
  }
  std::ranges::sort(axes, std::greater());
  for (const std::int64_t axis : axes) {
    require_valid(shape[axis] == 1, fmt::format("axis {} has extent {}, not 1", axis, shape[axis]));
    shape.erase(shape.begin() + axis);
  }
  node.give(node.build.reshape(node.input(0), shape));
}

void import_unsqueeze(OnnxNode& node) {
  Shape shape = node.build.shape(node.input(0));
  const std::optional<Shape> given = node.list("axes", 1);
  require_valid(given.has_value(), "its axes are missing");
  Shape axes = normalise_axes(*given, std::ssize(shape) + std::ssize(*given));
  std::ranges::sort(axes);
  for (const std::int64_t axis : axes) {
    shape.insert(shape.begin() + axis, 1);
  }
  node.give(node.build.reshape(node.input(0), shape));
}

void import_transpose(OnnxNode& node) {
  const std::int64_t rank = node.build.rank(node.input(0));
  Shape reversed = axes_from(0, rank);
  std::ranges::reverse(reversed);
  const Shape permutation = normalise_axes(node.integers("perm", reversed), rank);
  require_valid(std::ssize(permutation) == rank,
                fmt::format("'perm' has {} axes, but its input {}", permutation.size(), rank));
  node.give(node.build.transpose(node.input(0), permutation));
}

void import_expand(OnnxNode& node) {
  const Shape from = node.build.shape(node.input(0));
  const Shape wanted = node.integers_from(1);
  const std::optional<Shape> shape = broadcast_shapes(from, wanted);
  require_valid(shape.has_value(),
                fmt::format("cannot expand {} to {}", format_shape(from), format_shape(wanted)));
  node.give(node.build.expand(node.input(0), *shape));
}

void import_tile(OnnxNode& node) {
  GraphBuilder& build = node.build;
  TensorId result = node.input(0);
  const Shape repeats = node.integers_from(1);
  require_valid(std::ssize(repeats) == build.rank(result), "it needs a count for each axis");
  for (std::int64_t axis = 0; axis < std::ssize(repeats); ++axis) {
    if (repeats[axis] != 1) {
      Shape shape = build.shape(result);
      const std::int64_t outer = element_count({shape.begin(), shape.begin() + axis});
      const std::int64_t inner = element_count({shape.begin() + axis, shape.end()});
      result =
          build.expand(build.reshape(result, {outer, 1, inner}), {outer, repeats[axis], inner});
      shape[axis] *= repeats[axis];
      result = build.reshape(result, shape);
    }
  }
  node.give(result);
}

}  // namespace

OnnxOperators reshaping_operators() {
  return {
      {"Identity", 1, 1, "", "", [](OnnxNode& node) { node.give(node.input(0)); }, true},
      {"Dropout", 1, 3, "", "Inference only, or a ratio of 0. training_mode decides a shape.",
       import_dropout},
      {"Reshape", 2, 2, "allowzero", "", import_reshape},
      {"Flatten", 1, 1, "axis", "", import_flatten},
      {"Squeeze", 1, 2, "axes", "", import_squeeze},
      {"Unsqueeze", 1, 2, "axes", "", import_unsqueeze},
      {"Transpose", 1, 1, "perm", "", import_transpose},
      {"Expand", 2, 2, "", "", import_expand},
      {"Tile", 2, 2, "", "", import_tile},
  };
}

}  // namespace vnpu::compiler
