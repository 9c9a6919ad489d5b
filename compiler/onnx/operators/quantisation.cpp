#include "compiler/graph/quantisation.hpp"

#include <fmt/core.h>

#include "compiler/graph/shape.hpp"
#include "compiler/onnx/operators/product.hpp"
#include "compiler/onnx/tensor_reader.hpp"

// The QLinear operators are imported in their QDQ form, which the passes turn into integer
// products.

namespace vnpu::compiler {
namespace {

/// A scale or zero point, shaped to broadcast against `tensor`.
TensorId aligned_parameter(GraphBuilder& build, TensorId parameter, TensorId tensor,
                           std::int64_t axis) {
  if (element_count(build.shape(parameter)) == 1) {
    return build.reshape(parameter, {});
  }
  const Shape shape = build.shape(tensor);
  axis = normalise_axis(axis, std::ssize(shape));
  require_valid(build.shape(parameter) == Shape{shape[axis]},
                fmt::format("a scale or zero point of shape {} does not fit axis {} of {}",
                            format_shape(build.shape(parameter)), axis, format_shape(shape)));
  return build.along_axis(parameter, axis, std::ssize(shape));
}

/// The inputs of a quantisation Map. The node's scale is at `index`, and its zero point follows.
std::vector<TensorId> quantisation_inputs(OnnxNode& node, TensorId value, std::size_t index,
                                          DataType quantised, std::int64_t axis) {
  GraphBuilder& build = node.build;
  node.require_support(
      !is_float(quantised) && quantised != DataType::mask && size_of(quantised) <= 4,
      fmt::format("the quantised type {}", name_of(quantised)));
  node.require_support(node.integer("block_size", 0) == 0, "quantisation in blocks");
  const TensorId zero =
      node.has_input(index + 1) ? node.input(index + 1) : build.scalar(quantised, 0);
  require_valid(build.type(zero) == quantised,
                fmt::format("its zero point is {}, but its quantised values are {}",
                            name_of(build.type(zero)), name_of(quantised)));
  const TensorId scale = aligned_parameter(build, node.float_input(index), value, axis);
  return {value, scale, aligned_parameter(build, zero, value, axis)};
}

std::optional<DataType> stated_output_type(const OnnxNode& node) {
  const std::int64_t code = node.integer("output_dtype", 0);
  return code == 0 ? std::nullopt : std::optional(data_type_from_onnx(code));
}

/// Dequantises input `index` with the two inputs after it.
TensorId dequantise_input(OnnxNode& node, std::size_t index, std::int64_t axis) {
  GraphBuilder& build = node.build;
  const DataType quantised = build.type(node.input(index));
  const DataType scale = build.type(node.float_input(index + 1));
  const DataType real = stated_output_type(node).value_or(scale);
  require_valid(is_float(real), "output_dtype must be a float type");
  auto inputs = quantisation_inputs(node, node.input(index), index + 1, quantised, axis);
  return build.map(dequantise_expression(quantised, scale, real), std::move(inputs));
}

/// Quantises `value` with inputs `index` and `index + 1`.
TensorId quantise_with(OnnxNode& node, TensorId value, std::size_t index, std::int64_t axis) {
  GraphBuilder& build = node.build;
  const DataType quantised = stated_output_type(node).value_or(
      node.has_input(index + 1) ? build.type(node.input(index + 1)) : DataType::u8);
  auto inputs = quantisation_inputs(node, value, index, quantised, axis);
  const DataType scale = build.type(inputs[1]);
  return build.map(quantise_expression(build.type(value), scale, quantised), std::move(inputs));
}

void import_quantise(OnnxNode& node) {
  TensorId value = node.number_input(0);
  if (!is_float(node.build.type(value))) {
    value = node.build.convert(value, DataType::f32);
  }
  node.give(quantise_with(node, value, 1, node.integer("axis", 1)));
}

/// The i32 bias at `index`, whose scale is the product of those at 1 and 4.
TensorId dequantise_bias(OnnxNode& node, std::size_t index) {
  if (!node.has_input(index)) {
    return kOmitted;
  }
  GraphBuilder& build = node.build;
  const TensorId bias = node.input(index);
  require_valid(build.type(bias) == DataType::i32, "its bias must be INT32");
  const TensorId scale =
      build.binary(Function::multiply, build.reshape(node.input(1), {}), node.input(4));
  return build.map(dequantise_expression(DataType::i32, build.type(scale), build.type(scale)),
                   {bias, scale, build.scalar(DataType::i32, 0)});
}

void import_quantised_convolution(OnnxNode& node) {
  const TensorId input = dequantise_input(node, 0, 1);
  const TensorId weights = dequantise_input(node, 3, 0);
  node.give(quantise_with(node, convolve(node, input, weights, dequantise_bias(node, 8)), 6, 1));
}

void import_quantised_matrix_product(OnnxNode& node) {
  const TensorId left = dequantise_input(node, 0, -2);
  const TensorId right = dequantise_input(node, 3, -1);
  node.give(quantise_with(node, multiply_matrices(node.build, left, right), 6, -2));
}

}  // namespace

OnnxOperators quantisation_operators() {
  constexpr const char* kForms = "Integers of 8 to 32 bits, per tensor or per axis.";
  constexpr const char* kExactness =
      "It runs in integers if its scales and zero points are constant.";
  return {
      {"QuantizeLinear", 2, 3, "axis block_size output_dtype precision saturate", kForms,
       import_quantise},
      {"DequantizeLinear", 2, 3, "axis block_size output_dtype", kForms,
       [](OnnxNode& node) { node.give(dequantise_input(node, 0, node.integer("axis", 1))); }},
      {"QLinearConv", 8, 9, kConvolutionAttributes, kExactness, import_quantised_convolution},
      {"QLinearMatMul", 8, 8, "", kExactness, import_quantised_matrix_product},
  };
}

}  // namespace vnpu::compiler
