#include "compiler/frontend/onnx/operators/product.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/delegation.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/frontend/onnx/operators/window.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

// Biases and factors are separate Maps here; the passes fold those that are constant.

namespace vnpu::compiler {
namespace {

constexpr std::int64_t kUnrolledTapLimit = 1024;

/// Two 8-bit operands give their raw sums.
DataType product_type(const GraphBuilder& build, TensorId left, TensorId right) {
  if (is_8_bit(build.type(left)) && is_8_bit(build.type(right))) {
    return DataType::i32;
  }
  build.require_same_type(left, right);
  return build.type(left);
}

ProductStage checked_stage(std::int64_t columns, DataType type) {
  require_valid(columns <= kColumnLimit,
                fmt::format("it has {} output columns; the limit is {}", columns, kColumnLimit));
  return stage_by_column({}, type, columns);
}

/// One spatial axis becomes the width of an image of one row.
TensorId convolve_directly(GraphBuilder& build, TensorId input, TensorId weights, Window window,
                           std::int64_t groups, const Shape& output) {
  const std::size_t added_axes = window.axes.size() == 1 ? 1 : 0;
  const auto as_image = [&](Shape shape) {
    shape.insert(shape.begin() + 2, added_axes, 1);
    return shape;
  };
  window.axes.insert(window.axes.begin(), added_axes, WindowAxis{});
  const DataType type = product_type(build, input, weights);
  return build.emit(Convolution{window.axes, groups, checked_stage(output[1], type)},
                    {build.reshape(input, as_image(build.shape(input))),
                     build.reshape(weights, as_image(build.shape(weights)))},
                    type, as_image(output));
}

/// As a matrix product with a copy of the input for each tap of the kernel.
TensorId convolve_unrolled(OnnxNode& node, TensorId input, TensorId weights, const Window& window,
                           std::int64_t groups, const Shape& output) {
  GraphBuilder& build = node.build;
  const Shape filter = build.shape(weights);
  const Shape kernel(filter.begin() + 2, filter.end());
  const std::int64_t taps = element_count(kernel);
  node.require_support(taps <= kUnrolledTapLimit, fmt::format("a kernel of {} taps", taps));
  const std::int64_t positions = element_count(window.output);
  Shape shifted = output;
  shifted[1] = build.shape(input)[1];
  std::vector<TensorId> copies;
  for (std::int64_t tap = 0; tap < taps; ++tap) {
    const Slice slice = window.under_tap(position_of(tap, kernel));
    copies.push_back(build.reshape(build.emit(slice, {input}, build.type(input), shifted),
                                   {shifted[0], shifted[1], 1, positions}));
  }
  const std::int64_t depth = filter[1] * taps;
  const TensorId columns =
      build.reshape(build.concat(copies, 2), {output[0], groups, depth, positions});
  return multiply_matrices(build, build.reshape(weights, {1, groups, filter[0] / groups, depth}),
                           columns);
}

/// A product of matrices of one rank, for the integers that the matrix unit does not take.
TensorId sum_products(GraphBuilder& build, TensorId left, TensorId right) {
  Shape rows = build.shape(left);
  Shape columns = build.shape(right);
  rows.push_back(1);
  columns.insert(columns.end() - 2, 1);
  const TensorId products =
      build.binary(Function::multiply, build.reshape(left, rows), build.reshape(right, columns));
  return reduce_axes(build, Reducer::sum, products, {std::ssize(rows) - 2});
}

TensorId swap_last_axes(GraphBuilder& build, TensorId matrix) {
  Shape permutation = axes_from(0, build.rank(matrix));
  if (permutation.size() >= 2) {
    std::swap(permutation.back(), permutation[permutation.size() - 2]);
  }
  return build.transpose(matrix, permutation);
}

}  // namespace

TensorId factor_input(const OnnxNode& node, std::size_t index) {
  const DataType type = node.build.type(node.number_input(index));
  node.require_support(!is_narrow_integer(type), fmt::format("a product of {}", name_of(type)));
  return node.input(index);
}

Shape kernel_shape_of(const OnnxNode& node, const Shape& filter) {
  Shape kernel(filter.begin() + 2, filter.end());
  require_valid(node.integers("kernel_shape", kernel) == kernel,
                fmt::format("kernel_shape differs from the weights' {}", format_shape(kernel)));
  return kernel;
}

std::int64_t convolution_groups(const OnnxNode& node, const Shape& image, const Shape& filter) {
  const std::int64_t groups = node.integer("group", 1);
  require_valid(image.size() > 2 && filter.size() == image.size() && groups > 0 &&
                    image[1] % groups == 0 && filter[0] % groups == 0 &&
                    filter[1] == image[1] / groups,
                fmt::format("weights of shape {} do not fit an input of shape {} with group={}",
                            format_shape(filter), format_shape(image), groups));
  return groups;
}

TensorId with_channel_bias(GraphBuilder& build, TensorId sums, TensorId bias) {
  const std::int64_t channels = build.shape(sums)[1];
  require_valid(build.shape(bias) == Shape{channels},
                fmt::format("its bias is {}, but it has {} output channels",
                            format_shape(build.shape(bias)), channels));
  return build.binary(Function::add, sums, build.along_axis(bias, 1, build.rank(sums)));
}

TensorId convolve(OnnxNode& node, TensorId input, TensorId weights, TensorId bias) {
  const Shape image = node.build.shape(input);
  const Shape filter = node.build.shape(weights);
  const std::int64_t groups = convolution_groups(node, image, filter);
  const Shape kernel = kernel_shape_of(node, filter);
  return convolve_over(node, read_window(node, image, kernel), groups, input, weights, bias);
}

TensorId convolve_over(OnnxNode& node, const Window& window, std::int64_t groups, TensorId input,
                       TensorId weights, TensorId bias) {
  GraphBuilder& build = node.build;
  const Shape filter = build.shape(weights);
  Shape output{build.shape(input)[0], filter[0]};
  output.insert(output.end(), window.output.begin(), window.output.end());

  const bool is_direct = build.is_static(weights) && window.axes.size() <= 3;
  const TensorId result =
      is_direct
          ? convolve_directly(build, input, weights, window, groups, output)
          : build.reshape(convolve_unrolled(node, input, weights, window, groups, output), output);
  return build.reshape(bias == kOmitted ? result : with_channel_bias(build, result, bias), output);
}

TensorId multiply_matrices(GraphBuilder& build, TensorId left, TensorId right) {
  const DataType type = product_type(build, left, right);
  const std::string complaint =
      fmt::format("cannot multiply {} by {}", format_shape(build.shape(left)),
                  format_shape(build.shape(right)));
  require_valid(build.rank(left) > 0 && build.rank(right) > 0, complaint);
  Shape b = build.shape(right);
  b.resize(std::max<std::size_t>(b.size(), 2), 1);
  const Shape a = with_rank(build.shape(left), b.size());
  b = with_rank(b, a.size());
  const std::optional<Shape> batch =
      broadcast_shapes({a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
  require_valid(batch && a.back() == b[b.size() - 2], complaint);

  Shape full = *batch;
  Shape result = *batch;  // without the axis that a vector was given
  for (const auto& [operand, extent] : {std::pair{left, a[a.size() - 2]}, {right, b.back()}}) {
    full.push_back(extent);
    result.insert(result.end(), build.rank(operand) > 1 ? 1 : 0, extent);
  }
  if (!is_float(type) && !is_8_bit(build.type(left))) {
    return build.reshape(sum_products(build, build.reshape(left, a), build.reshape(right, b)),
                         result);
  }
  return build.reshape(build.emit(MatrixProduct{checked_stage(b.back(), type)},
                                  {build.reshape(left, a), build.reshape(right, b)}, type, full),
                       result);
}

TensorId scaled_by(GraphBuilder& build, TensorId tensor, float factor) {
  constexpr float kLeastNormalF16 = 0x1p-14F;
  const DataType type = build.type(tensor);
  const auto multiply = [&](float by) {
    tensor = build.binary(Function::multiply, tensor, build.scalar(type, by));
  };
  // Powers of two take what f16 cannot hold. The passes fold each step into a product's f32 scale.
  while (type == DataType::f16 && std::isnormal(factor) &&
         (std::abs(factor) < kLeastNormalF16 || std::abs(factor) > largest_finite(type))) {
    const float step = std::abs(factor) < 1 ? kLeastNormalF16 : 1 / kLeastNormalF16;
    multiply(step);
    factor /= step;
  }
  if (factor != 1) {
    multiply(factor);
  }
  return tensor;
}

TensorId general_product(OnnxNode& node, TensorId left, TensorId right, TensorId addend) {
  GraphBuilder& build = node.build;
  require_valid(build.rank(right) == 2, "its second input must be a matrix");
  const auto oriented = [&](TensorId matrix, const char* flag) {
    return node.integer(flag, 0) != 0 ? swap_last_axes(build, matrix) : matrix;
  };
  const auto scaled = [&](TensorId tensor, const char* name) {
    const float factor = node.real(name, 1);
    const DataType type = build.type(tensor);
    const auto is_in_range = [&](IntegerRange range) {
      return factor >= static_cast<double>(range.lowest) &&
             factor <= static_cast<double>(range.highest);
    };
    node.require_support(
        is_float(type) || (factor == std::floor(factor) && is_in_range(range_of(type))),
        fmt::format("{}={} with integers of {}", name, factor, name_of(type)));
    return scaled_by(build, tensor, factor);
  };
  left = oriented(left, "transA");
  const TensorId product =
      scaled(multiply_matrices(build, left, oriented(right, "transB")), "alpha");
  if (addend == kOmitted || node.real("beta", 1) == 0) {
    return product;
  }
  require_valid(broadcast_shapes(build.shape(addend), build.shape(product)) == build.shape(product),
                fmt::format("C, {}, does not broadcast to the product, {}",
                            format_shape(build.shape(addend)), format_shape(build.shape(product))));
  return build.binary(Function::add, product, scaled(addend, "beta"));
}

OnnxOperators product_operators() {
  return {
      {"Conv", 2, 3, kConvolutionAttributes,
       "With run-time weights or more than 3 spatial axes, the kernel has at most 1,024 taps and "
       "the input is copied for each.",
       [](OnnxNode& node) {
         node.give(convolve(node, node.float_input(0), node.input(1), input_or_omitted(node, 2)));
       }},
      {"Gemm", 2, 3, "alpha beta transA transB", kWideIntegerProducts,
       [](OnnxNode& node) {
         node.give(general_product(node, factor_input(node, 0), node.input(1),
                                   input_or_omitted(node, 2)));
       }},
      {"MatMul", 2, 2, "", kWideIntegerProducts,
       [](OnnxNode& node) {
         node.give(multiply_matrices(node.build, factor_input(node, 0), node.input(1)));
       }},
  };
}

}  // namespace vnpu::compiler
