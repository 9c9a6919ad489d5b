#include "compiler/graph/edit.hpp"
#include "compiler/graph/elements.hpp"
#include "compiler/graph/expression_builder.hpp"
#include "compiler/graph/quantisation.hpp"
#include "compiler/graph/shape.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/rewriter.hpp"

namespace vnpu::compiler {
namespace {

/// So many 8-bit differences cannot overflow an i32 sum.
constexpr std::int64_t kIntegerSumLimit = std::int64_t{1} << 23;

/// The scale and zero point of a per-tensor QuantizeLinear or DequantizeLinear.
struct Grid {
  Grid(const Rewriter& rewriter, const Node& node)
      : scale(reals_of(rewriter.tensor(node.inputs[1]))[0]),
        zero(static_cast<float>(integers_of(rewriter.tensor(node.inputs[2]))[0])),
        type(rewriter.tensor(node.inputs[2]).type) {}

  float scale;
  float zero;
  DataType type;
};

const Node* byte_dequantiser(const Rewriter& rewriter, TensorId id) {
  const Node* node = rewriter.dequantiser(id);
  return node && rewriter.is_per_tensor(*node) && is_8_bit(rewriter.tensor(node->inputs[0]).type)
             ? node
             : nullptr;
}

std::int64_t averaged_values(const Rewriter& rewriter, const Node& node) {
  const std::int64_t all = element_count(rewriter.tensor(node.inputs[0]).shape);
  const Shape output = rewriter.tensor(node.output).shape;
  return all / (std::holds_alternative<Pool>(node.operation) ? output[0] * output[1]
                                                             : element_count(output));
}

Replacement average_in_integers(const Rewriter& rewriter, const Node& node) {
  const Reduction* reduction = reduction_of(node.operation);
  const Node* dequantise = byte_dequantiser(rewriter, node.inputs[0]);
  if (reduction == nullptr || reduction->reducer != Reducer::mean || dequantise == nullptr ||
      averaged_values(rewriter, node) > kIntegerSumLimit) {
    return std::nullopt;
  }
  const Grid grid(rewriter, *dequantise);
  ExpressionBuilder before;
  ExpressionBuilder after;
  Node fused = node;
  *reduction_of(fused.operation) = {
      Reducer::mean, before.finish(before.input(0, grid.type).as(DataType::i32) - grid.zero),
      after.finish(
          (after.input(0, DataType::f32) * grid.scale).as(rewriter.tensor(node.output).type))};
  fused.inputs = {dequantise->inputs[0]};
  credit_earlier(fused, *dequantise);
  return std::vector{fused};
}

/// a + b, a - b or a x b in steps of the output, with the scales and zero points gathered into as
/// few constants as onnxruntime's QLinearAdd and QLinearMul use.
Formula in_output_steps(Function function, Formula a, const Grid& left, Formula b,
                        const Grid& right, const Grid& output) {
  if (function == Function::multiply) {
    const Formula difference = a - left.zero;
    return (difference * (b - right.zero) * (left.scale * right.scale / output.scale)) +
           output.zero;
  }
  const float left_ratio = left.scale / output.scale;
  const float right_ratio = (function == Function::add ? right.scale : -right.scale) / output.scale;
  const float offset = output.zero - ((left_ratio * left.zero) + (right_ratio * right.zero));
  const Formula partial = (b * right_ratio) + offset;
  return (a * left_ratio) + partial;
}

Replacement fold_scales(const Rewriter& rewriter, const Node& quantise) {
  const Node* arithmetic = rewriter.private_producer(quantise.inputs[0], quantise);
  if (arithmetic == nullptr || !rewriter.is_per_tensor(quantise) ||
      !is_8_bit(rewriter.tensor(quantise.output).type)) {
    return std::nullopt;
  }
  const std::optional<Function> function = binary_function_of(rewriter.graph(), *arithmetic);
  if (!function || *function > Function::multiply) {
    return std::nullopt;
  }
  const Node* left = byte_dequantiser(rewriter, arithmetic->inputs[0]);
  const Node* right = byte_dequantiser(rewriter, arithmetic->inputs[1]);
  if (left == nullptr || right == nullptr) {
    return std::nullopt;
  }
  const Grid left_grid(rewriter, *left);
  const Grid right_grid(rewriter, *right);
  const Grid output(rewriter, quantise);
  ExpressionBuilder builder;
  const Formula a = builder.input(0, left_grid.type).as(DataType::f32);
  const Formula b = builder.input(1, right_grid.type).as(DataType::f32);
  const Formula steps = in_output_steps(*function, a, left_grid, b, right_grid, output);
  Node fused{arithmetic->name,
             arithmetic->onnx_nodes,
             Map{builder.finish(compute(Function::round, steps).as(output.type))},
             {left->inputs[0], right->inputs[0]},
             quantise.output};
  credit_earlier(fused, *right);
  credit_earlier(fused, *left);
  credit_later(fused, quantise);
  return std::vector{fused};
}

}  // namespace

void simplify_quantised_arithmetic(Graph& graph) {
  Rewriter::run(graph, [](Rewriter& rewriter, const Node& node) {
    return is_quantise(rewriter.graph(), node) ? fold_scales(rewriter, node)
                                               : average_in_integers(rewriter, node);
  });
}

}  // namespace vnpu::compiler
