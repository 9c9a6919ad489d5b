// Operators whose result has an element for each true one of a condition.

#include <fmt/format.h>

#include <cstdint>

#include "compiler/frontend/onnx/operators/slicing.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// The row-major positions at which an input is not 0. The compiler never works them out from a
/// model's activations, which would run the model on the host.
Shape true_positions(const OnnxNode& node, std::size_t index) {
  GraphBuilder& build = node.build;
  const TensorId input = node.input(index);
  const bool is_given_mask = build.producer(input) == nullptr && !is_float(build.type(input));
  node.require_support(build.is_static(input) || is_given_mask,
                       "a shape that depends on values computed at run time");
  const Shape flags = integers_of(build.value(build.convert(input, DataType::mask)));
  Shape positions;
  for (std::int64_t position = 0; position < std::ssize(flags); ++position) {
    positions.insert(positions.end(), flags[position] != 0 ? 1 : 0, position);
  }
  return positions;
}

void import_non_zero(OnnxNode& node) {
  const Shape shape = node.build.shape(node.input(0));
  const Shape strides = dense_strides(shape);
  const Shape positions = true_positions(node, 0);
  Shape indices;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (const std::int64_t position : positions) {
      indices.push_back(position / strides[axis] % shape[axis]);
    }
  }
  node.give(node.build.add(
      constant_from_integers(DataType::i64, {std::ssize(shape), std::ssize(positions)}, indices)));
}

void import_compress(OnnxNode& node) {
  GraphBuilder& build = node.build;
  TensorId input = node.input(0);
  input = node.has("axis") ? input : build.reshape(input, {element_count(build.shape(input))});
  const std::int64_t axis = normalise_axis(node.integer("axis", 0), build.rank(input));
  const std::int64_t extent = build.shape(input)[axis];
  const Shape positions = true_positions(node, 1);
  require_valid(positions.empty() || positions.back() < extent,
                fmt::format("its condition is true beyond an axis of {}", extent));
  node.give(take_positions(build, input, axis, positions));
}

}  // namespace

OnnxOperators filtering_operators() {
  constexpr const char* kCondition =
      "The condition must follow from constants and shapes, or be an integer or BOOL input of the "
      "model, which then decides a shape.";
  return {
      {"NonZero", 1, 1, "", kCondition, import_non_zero},
      {"Compress", 2, 2, "axis", kCondition, import_compress},
  };
}

}  // namespace vnpu::compiler
