#include "compiler/ir/graph/quantisation.hpp"

#include <fmt/core.h>

#include <string_view>

#include "compiler/frontend/onnx/operators/block_quantisation.hpp"
#include "compiler/frontend/onnx/operators/product.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "compiler/ir/graph/shape.hpp"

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

/// Applies a quantisation expression. The node's scale is at `index`, and its zero point follows.
TensorId map_with_parameters(OnnxNode& node, Expression expression, TensorId value,
                             std::size_t index, DataType quantised, std::int64_t axis) {
  GraphBuilder& build = node.build;
  const TensorId scale = node.float_input(index);
  const TensorId zero =
      node.has_input(index + 1) ? node.input(index + 1) : build.scalar(quantised, 0);
  require_valid(build.type(zero) == quantised,
                fmt::format("its zero point is {}, but its quantised values are {}",
                            name_of(build.type(zero)), name_of(quantised)));
  if (const std::int64_t block = node.integer("block_size", 0); block != 0) {
    return map_in_blocks(build, std::move(expression), {value, scale, zero}, axis, block);
  }
  return build.map(std::move(expression), {value, aligned_parameter(build, scale, value, axis),
                                           aligned_parameter(build, zero, value, axis)});
}

void require_quantised(const OnnxNode& node, DataType type) {
  node.require_support(!is_float(type) && type != DataType::mask && size_of(type) <= 4,
                       fmt::format("the quantised type {}", name_of(type)));
}

std::optional<DataType> stated_output_type(const OnnxNode& node) {
  const std::int64_t code = node.integer("output_dtype", 0);
  if (code == 0 || four_bit_type(code)) {
    return four_bit_type(code);
  }
  return data_type_from_onnx(code);
}

/// Dequantises input `index` with the two inputs after it.
TensorId dequantise_input(OnnxNode& node, std::size_t index, std::int64_t axis) {
  GraphBuilder& build = node.build;
  const DataType quantised = build.type(node.input(index));
  const DataType scale = build.type(node.float_input(index + 1));
  const DataType real = stated_output_type(node).value_or(scale);
  require_valid(is_float(real), "output_dtype must be a float type");
  require_quantised(node, quantised);
  return map_with_parameters(node, dequantise_expression(quantised, scale, real), node.input(index),
                             index + 1, quantised, axis);
}

TensorId saturate_to_four_bits(GraphBuilder& build, TensorId bytes) {
  const double lowest = is_signed_integer(build.type(bytes)) ? -8 : 0;
  const TensorId result = build.map(
      {bytes}, [&](const Formulas& x) { return clamp_between(x[0], lowest, lowest + 15); });
  build.graph().tensors[result].is_4_bit = true;
  return result;
}

/// The type in which QuantizeLinear divides. From opset 23 on, its default is the scale's.
DataType division_type(const OnnxNode& node, DataType scale) {
  const std::int64_t code = node.integer("precision", 0);
  if (code == 0) {
    return node.opset >= 23 && node.definition.name == std::string_view("QuantizeLinear")
               ? scale
               : DataType::f32;
  }
  if (code == kOnnxDouble) {
    node.note_step_type("precision");
  }
  const DataType type = data_type_from_onnx(code);
  require_valid(is_float(type), fmt::format("precision={} is not a type of floats", code));
  return type;
}

/// As quantise_expression, with the operands and the quotient rounded to the type `division`.
Expression quantise_in(DataType division, DataType real, DataType scale, DataType quantised) {
  if (division == DataType::f32) {
    return quantise_expression(real, scale, quantised);
  }
  ExpressionBuilder builder;
  const auto rounded = [&](Formula value) { return value.widened().as(division).widened(); };
  const Formula value = rounded(builder.input(0, real));
  const Formula steps = compute(Function::round, rounded(value / rounded(builder.input(1, scale))));
  return builder.finish((steps + builder.input(2, quantised).as(DataType::f32)).as(quantised));
}

/// Quantises `value` with inputs `index` and `index + 1`.
TensorId quantise_with(OnnxNode& node, TensorId value, std::size_t index, std::int64_t axis) {
  GraphBuilder& build = node.build;
  const bool has_zero = node.has_input(index + 1);
  const DataType quantised = stated_output_type(node).value_or(
      has_zero ? build.type(node.input(index + 1)) : DataType::u8);
  require_quantised(node, quantised);
  const DataType scale = build.type(node.float_input(index));
  const TensorId result = map_with_parameters(
      node, quantise_in(division_type(node, scale), build.type(value), scale, quantised), value,
      index, quantised, axis);
  const bool has_four_bits = four_bit_type(node.integer("output_dtype", 0)) ||
                             (has_zero && build.is_4_bit(node.input(index + 1)));
  return has_four_bits ? saturate_to_four_bits(build, result) : result;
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
  constexpr const char* kForms = "Integers of 4 to 32 bits, per tensor, per axis or in blocks.";
  constexpr const char* kExactness =
      "It runs in integers if its scales and zero points are constant.";
  return {
      {"QuantizeLinear", 2, 3, "axis block_size output_dtype precision", kForms, import_quantise},
      {"DequantizeLinear", 2, 3, "axis block_size output_dtype", kForms,
       [](OnnxNode& node) { node.give(dequantise_input(node, 0, node.integer("axis", 1))); }},
      {"QLinearConv", 8, 9, kConvolutionAttributes, kExactness, import_quantised_convolution},
      {"QLinearMatMul", 8, 8, "", kExactness, import_quantised_matrix_product},
  };
}

}  // namespace vnpu::compiler
