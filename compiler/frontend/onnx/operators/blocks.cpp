#include "compiler/frontend/onnx/operators/blocks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// Rotates the axes after the first, so that axis `second` comes second.
TensorId rotate_axes(GraphBuilder& build, TensorId input, std::int64_t second) {
  if (build.rank(input) < 3) {
    return input;
  }
  Shape permutation = axes_from(0, build.rank(input));
  std::rotate(permutation.begin() + 1, permutation.begin() + second, permutation.end());
  return build.transpose(input, permutation);
}

std::int64_t block_size(const OnnxNode& node) {
  const std::int64_t size = node.integer("blocksize");
  require_valid(node.build.rank(node.input(0)) == 4, "its input must have axes N, C, H and W");
  require_valid(size > 0 && size <= kWindowLimit,
                fmt::format("blocksize is {}, outside 1 to {}", size, kWindowLimit));
  return size;
}

bool has_blocks_innermost(const OnnxNode& node) {
  const std::string mode = node.text("mode", "DCR");
  require_valid(mode == "DCR" || mode == "CRD", fmt::format("mode is '{}', not DCR or CRD", mode));
  return mode == "CRD";
}

void import_depth_to_space(OnnxNode& node) {
  const std::int64_t size = block_size(node);
  const std::int64_t channels = node.build.shape(node.input(0))[1];
  require_valid(channels % (size * size) == 0,
                fmt::format("{} channels do not fill blocks of {} x {}", channels, size, size));
  const std::int64_t outer =
      has_blocks_innermost(node) && channels > 0 ? channels / (size * size) : 1;
  node.give(depth_to_space(node.build, node.input(0), {size, size}, outer));
}

void import_space_to_depth(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const std::int64_t size = block_size(node);
  const Shape shape = build.shape(node.input(0));
  require_valid(shape[2] % size == 0 && shape[3] % size == 0,
                fmt::format("blocks of {0} x {0} do not tile {1}", size, format_shape(shape)));
  const std::int64_t height = shape[2] / size;
  const std::int64_t width = shape[3] / size;
  const TensorId cut =
      build.reshape(node.input(0), {shape[0], shape[1], height, size, width, size});
  const TensorId blocks = build.transpose(
      cut, has_blocks_innermost(node) ? Shape{0, 2, 4, 1, 3, 5} : Shape{0, 2, 4, 3, 5, 1});
  node.give(channels_to_second(
      build, build.reshape(blocks, {shape[0], height, width, shape[1] * size * size})));
}

}  // namespace

TensorId channels_to_last(GraphBuilder& build, TensorId input) {
  return rotate_axes(build, input, 2);
}

TensorId channels_to_second(GraphBuilder& build, TensorId input) {
  return rotate_axes(build, input, build.rank(input) - 1);
}

TensorId depth_to_space(GraphBuilder& build, TensorId input, const Shape& block,
                        std::int64_t outer) {
  if (element_count(block) == 1) {
    return input;
  }
  const Shape shape = build.shape(input);
  const std::int64_t count = std::ssize(block);
  const std::int64_t channels = shape[1] / element_count(block);
  Shape cut{shape[0], outer};
  cut.insert(cut.end(), block.begin(), block.end());
  cut.push_back(channels / outer);
  Shape permutation{0};
  Shape joined{shape[0]};
  for (std::int64_t axis = 0; axis < count; ++axis) {
    cut.push_back(shape[axis + 2]);
    permutation.insert(permutation.end(), {count + 3 + axis, 2 + axis});
    joined.push_back(shape[axis + 2] * block[axis]);
  }
  permutation.insert(permutation.end(), {1, count + 2});
  joined.push_back(channels);
  const TensorId spread = build.transpose(build.reshape(input, cut), permutation);
  return channels_to_second(build, build.reshape(spread, joined));
}

OnnxOperators block_operators() {
  return {
      {"DepthToSpace", 1, 1, "blocksize mode", "", import_depth_to_space},
      {"SpaceToDepth", 1, 1, "blocksize mode", "", import_space_to_depth},
  };
}

}  // namespace vnpu::compiler
