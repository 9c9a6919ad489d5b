#include "compiler/ir/graph/quantisation.hpp"

#include "compiler/ir/graph/expression_builder.hpp"

namespace vnpu::compiler {
namespace {

bool is_map_of_three(const Graph& graph, const Node& node, DataType real,
                     Expression (*expression)(DataType, DataType, DataType)) {
  const auto* map = std::get_if<Map>(&node.operation);
  return map != nullptr && node.inputs.size() == 3 && is_float(real) &&
         map->expression == expression(graph.tensors[node.inputs[0]].type,
                                       graph.tensors[node.inputs[1]].type,
                                       graph.tensors[node.output].type);
}

}  // namespace

Expression quantise_expression(DataType real, DataType scale, DataType quantised) {
  ExpressionBuilder builder;
  const Formula value = builder.input(0, real).as(DataType::f32);
  const Formula steps = compute(Function::round, value / builder.input(1, scale).widened());
  return builder.finish((steps + builder.input(2, quantised).as(DataType::f32)).as(quantised));
}

Expression dequantise_expression(DataType quantised, DataType scale, DataType real) {
  ExpressionBuilder builder;
  // The difference may be negative. That of narrow integers is exact in f32, which saves a
  // conversion.
  const DataType wide = quantised == DataType::u32 ? DataType::i64 : quantised;
  const DataType difference = size_of(quantised) <= 2 ? DataType::f32 : wide;
  const Formula value = builder.input(0, quantised).as(difference);
  const Formula steps = (value - builder.input(2, quantised).as(difference)).as(DataType::f32);
  return builder.finish((steps * builder.input(1, scale).widened()).as(real));
}

bool is_quantise(const Graph& graph, const Node& node) {
  return is_map_of_three(graph, node, graph.tensors[node.inputs[0]].type, quantise_expression);
}

bool is_dequantise(const Graph& graph, const Node& node) {
  return is_map_of_three(graph, node, graph.tensors[node.output].type, dequantise_expression);
}

}  // namespace vnpu::compiler
