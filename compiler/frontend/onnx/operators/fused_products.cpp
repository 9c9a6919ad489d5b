// Products together with the steps around them, as the operators that they stand for. The passes
// fuse those again.

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/delegation.hpp"
#include "compiler/frontend/onnx/operators/product.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

bool is_listed(const char* names, const std::string& name) {
  return std::ranges::count(split(names, ' '), name) > 0;
}

void import_fused_convolution(OnnxNode& node) {
  TensorId sums = convolve(node, node.float_input(0), node.input(1), input_or_omitted(node, 2));
  sums = plus_optional_input(node, sums, 3);
  const std::string name = node.text("activation", "Identity");
  node.require_support(
      is_listed("Clip HardSigmoid HardSwish Identity LeakyRelu Relu Sigmoid Tanh", name),
      fmt::format("activation '{}'", name));
  const std::vector<float> values =
      node.has("activation_params") ? node.reals("activation_params") : std::vector<float>{};
  std::vector<std::string> names;
  if (is_listed("Clip HardSigmoid LeakyRelu", name)) {
    names = split(name == "Clip" ? "min max" : onnx_operators().at(name).attributes, ' ');
    require_valid(values.size() == names.size(),
                  fmt::format("{} needs {} activation_params", name, names.size()));
  }
  Attributes attributes;
  for (std::size_t index = 0; index < names.size(); ++index) {
    attributes[names[index]] = values[index];
  }
  node.give(delegate(node, name.c_str(), {sums}, attributes));
}

void import_fused_gemm(OnnxNode& node) {
  const TensorId sums =
      general_product(node, node.float_input(0), node.input(1), input_or_omitted(node, 2));
  Attributes attributes;
  for (const std::string parameter : {"alpha", "beta", "gamma"}) {
    if (node.has("activation_" + parameter)) {
      attributes[parameter] = node.real("activation_" + parameter);
    }
  }
  const std::string name = node.text("activation", "Identity");
  node.require_support(is_listed("Celu Elu HardSigmoid HardSwish Identity LeakyRelu Relu Selu "
                                 "Sigmoid Softplus Softsign Tanh ThresholdedRelu",
                                 name),
                       fmt::format("activation '{}'", name));
  node.give(delegate(node, name.c_str(), {sums}, attributes));
}

void import_fused_matrix_product(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const auto oriented = [&](std::size_t index, const char* swaps, const char* rotates) {
    Shape order = axes_from(0, build.rank(node.float_input(index)));
    if (node.integer(rotates, 0) != 0 && order.size() > 2) {  // the rows were the first axis
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    }
    if (node.integer(swaps, 0) != 0 && order.size() > 1) {
      std::swap(order.end()[-2], order.back());
    }
    return build.transpose(node.input(index), order);
  };
  const TensorId left = oriented(0, "transA", "transBatchA");
  const TensorId product = multiply_matrices(build, left, oriented(1, "transB", "transBatchB"));
  node.give(scaled_by(build, product, node.real("alpha", 1)));
}

/// The operands are A, B, their scales, their zero points and a bias.
void give_scaled_integer_product(OnnxNode& node, std::vector<TensorId> operands) {
  GraphBuilder& build = node.build;
  operands.resize(7, kOmitted);
  const TensorId sums =
      delegate(node, "MatMulInteger", {operands[0], operands[1], operands[4], operands[5]});
  const TensorId scale = delegate(node, "Mul", {operands[2], operands[3]});
  const TensorId product =
      build.binary(Function::multiply, build.convert(sums, build.type(scale)), scale);
  node.give(operands[6] == kOmitted ? product : build.binary(Function::add, product, operands[6]));
}

void import_dynamic_product(OnnxNode& node) {
  const std::vector<TensorId> left =
      delegate_all(node, "DynamicQuantizeLinear", 3, {node.input(0)});
  give_scaled_integer_product(node, {left[0], node.input(1), left[1], node.input(2), left[2],
                                     input_or_omitted(node, 3), input_or_omitted(node, 4)});
}

void import_causal_convolution(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const Shape shape = build.shape(node.float_input(0));
  const Shape filter = build.shape(node.input(1));
  const std::int64_t dilation = node.integer("dilation", 1);
  require_valid(shape.size() == 3 && filter.size() == 3 && filter[2] > 0 && dilation > 0 &&
                    dilation <= kWindowLimit,
                "it takes an input and weights of 3 axes, and a positive dilation");
  const std::string activation = node.text("activation", "none");
  require_valid(is_listed("none silu swish", activation),
                fmt::format("activation is '{}', not none, silu or swish", activation));
  const Shape state{shape[0], shape[1], (filter[2] - 1) * dilation};
  const TensorId history =
      node.has_input(3) ? build.concat({build.reshape(node.input(3), state), node.input(0)}, 2)
                        : build.slice(node.input(0), 2, -state[2], state[2] + shape[2]);
  const TensorId sums =
      shape[2] == 0 ? node.input(0)
                    : delegate(node, "Conv", {history, node.input(1), input_or_omitted(node, 2)},
                               {{"group", shape[1]}, {"dilations", Shape{dilation}}});
  node.give_all({activation == "none" ? sums : delegate(node, "Swish", {sums}),
                 build.slice(history, 2, shape[2], state[2])});
}

}  // namespace

OnnxOperators fused_product_operators() {
  return {
      {"CausalConvWithState", 2, 4, "activation dilation", "As Conv.", import_causal_convolution},
      {"com.microsoft.FusedConv", 2, 4,
       std::string("activation activation_params ") + kConvolutionAttributes,
       "As Conv, then Clip, HardSigmoid, HardSwish, LeakyRelu, Relu, Sigmoid or Tanh.",
       import_fused_convolution},
      {"com.microsoft.FusedGemm", 2, 3,
       "activation activation_alpha activation_beta activation_gamma alpha beta transA transB",
       "The activation is one of the standard's.", import_fused_gemm},
      {"com.microsoft.FusedMatMul", 2, 2, "alpha transA transB transBatchA transBatchB", "",
       import_fused_matrix_product},
      {"com.microsoft.MatMulIntegerToFloat", 4, 7, "", "",
       [](OnnxNode& node) { give_scaled_integer_product(node, node.inputs); }},
      {"com.microsoft.DynamicQuantizeMatMul", 3, 5, "", "", import_dynamic_product},
  };
}

}  // namespace vnpu::compiler
