// The operators that onnxruntime's quantisers write, in their QDQ form.

#include <fmt/core.h>

#include "compiler/frontend/onnx/operators/block_quantisation.hpp"
#include "compiler/frontend/onnx/operators/blocks.hpp"
#include "compiler/frontend/onnx/operators/delegation.hpp"
#include "compiler/frontend/onnx/operators/window.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/quantisation.hpp"

namespace vnpu::compiler {
namespace {

/// Input `index`, with the scale and zero point that follow it.
TensorId real_input(const OnnxNode& node, std::size_t index, std::int64_t axis = 1) {
  return delegate(node, "DequantizeLinear",
                  {node.input(index), node.input(index + 1), input_or_omitted(node, index + 2)},
                  {{"axis", axis}});
}

/// With the scale at `index`. Without a zero point the result has the type of input 0.
void give_quantised(OnnxNode& node, TensorId value, std::size_t index) {
  const TensorId zero = node.has_input(index + 1)
                            ? node.input(index + 1)
                            : node.build.scalar(node.build.type(node.input(0)), 0);
  node.give(delegate(node, "QuantizeLinear", {value, node.input(index), zero}));
}

/// `implied` are attributes in which the quantised operator differs from the standard's.
auto import_quantised_unary(const char* name, const Attributes& implied = {}) {
  return [name, implied](OnnxNode& node) {
    const bool is_channel_last = node.integer("channels_last", 0) != 0;
    TensorId value = real_input(node, 0);
    value = is_channel_last ? channels_to_second(node.build, value) : value;
    Attributes attributes = node.attributes;
    attributes.insert(implied.begin(), implied.end());
    value = delegate(node, name, {value}, attributes, node.integer("opset", 0));
    give_quantised(node, is_channel_last ? channels_to_last(node.build, value) : value, 3);
  };
}

auto import_quantised_binary(const char* name) {
  return [name](OnnxNode& node) {
    give_quantised(node, delegate(node, name, {real_input(node, 0), real_input(node, 3)}), 6);
  };
}

void import_quantised_concat(OnnxNode& node) {
  require_valid(node.has_input(1), "its result's zero point is missing");
  std::vector<TensorId> parts;
  for (std::size_t index = 2; index < node.inputs.size(); index += 3) {
    parts.push_back(real_input(node, index));
  }
  give_quantised(node, delegate(node, "Concat", parts, node.attributes), 0);
}

/// Its bias is in the units of the sums, so alpha scales both.
void import_quantised_gemm(OnnxNode& node) {
  GraphBuilder& build = node.build;
  std::vector operands{real_input(node, 0),
                       real_input(node, 3, node.integer("transB", 0) != 0 ? 0 : 1)};
  if (node.has_input(6)) {
    const TensorId scale =
        build.binary(Function::multiply, build.reshape(node.input(1), {}), node.input(4));
    operands.push_back(
        delegate(node, "DequantizeLinear", {node.input(6), scale}, {{"axis", std::int64_t{-1}}}));
  }
  auto attributes = node.attributes;
  attributes["beta"] = node.real("alpha", 1);
  const TensorId product = delegate(node, "Gemm", operands, attributes);
  node.has_input(7) ? give_quantised(node, product, 7) : node.give(product);
}

void import_quantised_where(OnnxNode& node) {
  give_quantised(
      node, delegate(node, "Where", {node.input(0), real_input(node, 1), real_input(node, 4)}), 7);
}

/// Its weights are [directions, inputs, gates], with a scale for each direction or for each column.
void import_quantised_recurrence(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const auto weights = [&](std::size_t index, std::size_t scale_index) {
    const TensorId values = node.input(index);
    const Shape shape = build.shape(values);
    require_valid(shape.size() == 3 && is_8_bit(build.type(values)),
                  fmt::format("input {} must have 3 axes and 8 bits", index));
    const auto aligned = [&](TensorId parameter) {
      return build.reshape(parameter, {shape[0], 1, build.rank(parameter) == 2 ? shape[2] : 1});
    };
    const TensorId scale = aligned(node.float_input(scale_index));
    build.require_same_type(values, node.input(scale_index + 1));
    const DataType real = build.type(scale);
    return build.transpose(build.map(dequantise_expression(build.type(values), real, real),
                                     {values, scale, aligned(node.input(scale_index + 1))}),
                           {0, 2, 1});
  };
  std::vector inputs(node.inputs.begin(), node.inputs.begin() + 8);
  inputs[1] = weights(1, 8);
  inputs[2] = weights(2, 10);
  node.outputs = delegate_all(node, "LSTM", node.outputs.size(), inputs, node.attributes);
}

/// These took 4 and 16 bits before the standard's did, and are otherwise the same.
auto import_as_standard(const char* name) {
  return [name](OnnxNode& node) { node.give(delegate(node, name, node.inputs, node.attributes)); };
}

}  // namespace

OnnxOperators microsoft_operators() {
  return {
      {"com.microsoft.QuantizeLinear", 2, 3, "axis", "", import_as_standard("QuantizeLinear")},
      {"com.microsoft.DequantizeLinear", 2, 3, "axis", "", import_as_standard("DequantizeLinear")},
      {"com.microsoft.MatMulNBits", 3, 6, "K N bits block_size",
       "Constant weights of 2, 4 or 8 bits, without g_idx.", import_low_bit_product},
      {"com.microsoft.QLinearAdd", 7, 8, "", "", import_quantised_binary("Add")},
      {"com.microsoft.QLinearMul", 7, 8, "", "", import_quantised_binary("Mul")},
      {"com.microsoft.QLinearSigmoid", 4, 5, "", "", import_quantised_unary("Sigmoid")},
      {"com.microsoft.QLinearLeakyRelu", 4, 5, "alpha", "", import_quantised_unary("LeakyRelu")},
      {"com.microsoft.QLinearSoftmax", 4, 5, "axis opset", "",
       import_quantised_unary("Softmax", {{"axis", std::int64_t{-1}}})},
      {"com.microsoft.QLinearAveragePool", 4, 5,
       "auto_pad ceil_mode channels_last count_include_pad kernel_shape pads strides", "",
       import_quantised_unary("AveragePool", {{kCountsWholeWindows, {}}})},
      {"com.microsoft.QLinearGlobalAveragePool", 4, 5, "channels_last", "",
       import_quantised_unary("GlobalAveragePool")},
      {"com.microsoft.QLinearConcat", 5, kAnyNumber, "axis", "", import_quantised_concat},
      {"com.microsoft.QLinearWhere", 9, 9, "", "", import_quantised_where},
      {"com.microsoft.DynamicQuantizeLSTM", 12, 12,
       "activation_alpha activation_beta activations clip direction hidden_size input_forget",
       "As LSTM. Activations stay floats, and bidirectional weights become floats.",
       import_quantised_recurrence},
      {"com.microsoft.QGemm", 6, 9, "alpha transA transB", "", import_quantised_gemm},
  };
}

}  // namespace vnpu::compiler
