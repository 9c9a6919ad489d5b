#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operator.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

Tensor integer_list(const Shape& values) {
  return constant_from_integers(DataType::i64, {std::ssize(values)}, values);
}

Tensor tensor_from(const Attribute& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) {
    return constant_from_integers(DataType::i64, {}, {*integer});
  }
  if (const auto* real = std::get_if<float>(&value)) {
    return constant_from_reals(DataType::f32, {}, {*real});
  }
  if (const auto* integers = std::get_if<Shape>(&value)) {
    return integer_list(*integers);
  }
  if (const auto* reals = std::get_if<std::vector<float>>(&value)) {
    return constant_from_reals(DataType::f32, {std::ssize(*reals)}, *reals);
  }
  require_valid(std::holds_alternative<Tensor>(value), "its value must be a tensor or numbers");
  return std::get<Tensor>(value);
}

void import_constant(OnnxNode& node) {
  require_valid(node.attributes.size() == 1, "it must have exactly one attribute");
  node.give(node.build.add(tensor_from(node.attributes.begin()->second)));
}

void import_constant_of_shape(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const TensorId value = node.has("value") ? build.add(tensor_from(node.attributes["value"]))
                                           : build.scalar(DataType::f32, 0);
  node.give(build.expand(build.reshape(value, {}), node.integers_from(0)));
}

void import_shape(OnnxNode& node) {
  const Shape shape = node.build.shape(node.input(0));
  const std::int64_t rank = std::ssize(shape);
  const auto clamped = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = clamped(node.integer("start", 0));
  const std::int64_t end = std::max(start, clamped(node.integer("end", rank)));
  node.give(node.build.add(integer_list({shape.begin() + start, shape.begin() + end})));
}

void import_size(OnnxNode& node) {
  node.give(node.build.add(tensor_from(element_count(node.build.shape(node.input(0))))));
}

template <typename Number>
std::vector<Number> progression(const OnnxNode& node,
                                std::vector<Number> (*values_of)(const Tensor&)) {
  const auto argument = [&](std::size_t index) {
    node.build.require_same_type(node.input(0), node.input(index));
    return values_of(node.build.value(node.build.reshape(node.input(index), {})))[0];
  };
  const Number start = argument(0);
  const Number step = argument(2);
  const long double count = std::ceil((static_cast<long double>(argument(1)) - start) / step);
  require_valid(step != 0, "its step must not be 0");
  node.require_support(count <= kShapeValueLimit,
                       fmt::format("a range of {} numbers", static_cast<double>(count)));
  std::vector<Number> values(static_cast<std::size_t>(std::max(count, 0.0L)));
  for (std::size_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<Number>(start + (static_cast<long double>(index) * step));
  }
  return values;
}

void import_range(OnnxNode& node) {
  node.note_step_type("stash_type");
  const DataType type = node.build.type(node.number_input(0));
  if (is_float(type)) {
    const std::vector<float> values = progression(node, reals_of);
    node.give(node.build.add(constant_from_reals(type, {std::ssize(values)}, values)));
  } else {
    const Shape values = progression(node, integers_of);
    node.give(node.build.add(constant_from_integers(type, {std::ssize(values)}, values)));
  }
}

}  // namespace

OnnxOperators constant_operators() {
  return {
      {"Constant", 0, 0, "sparse_value value value_float value_floats value_int value_ints",
       "Numeric tensors only.", import_constant},
      {"ConstantOfShape", 1, 1, "value", "", import_constant_of_shape},
      {"Shape", 1, 1, "start end", "", import_shape},
      {"Size", 1, 1, "", "", import_size},
      {"Range", 3, 3, "stash_type",
       "Its length has the same limit as a tensor that decides a shape.", import_range},
  };
}

}  // namespace vnpu::compiler
