#include "compiler/lowering/layout.hpp"

namespace vnpu::compiler {
namespace {

std::optional<AxisOrder> order_wanted_by(const Node& node, std::size_t input_rank,
                                         const std::optional<AxisOrder>& wanted_of_output) {
  if (std::holds_alternative<Convolution>(node.operation)) {
    return channel_last(input_rank);
  }
  if (std::holds_alternative<MatrixProduct>(node.operation)) {
    return row_major(input_rank);
  }
  if (!wanted_of_output || wanted_of_output->size() != input_rank ||
      std::holds_alternative<Reshape>(node.operation) ||
      std::holds_alternative<Reduce>(node.operation)) {
    return std::nullopt;
  }
  AxisOrder order = *wanted_of_output;
  if (const auto* transpose = std::get_if<Transpose>(&node.operation)) {
    for (std::int64_t& axis : order) {
      axis = transpose->permutation[axis];
    }
  }
  return order;
}

}  // namespace

std::vector<std::optional<AxisOrder>> wanted_orders(const Graph& graph) {
  std::vector<std::optional<AxisOrder>> wanted(graph.tensors.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    for (const TensorId input : node->inputs) {
      const std::size_t rank = graph.tensors[input].shape.size();
      if (auto order = order_wanted_by(*node, rank, wanted[node->output])) {
        wanted[input] = std::move(order);
      }
    }
  }
  return wanted;
}

std::vector<std::optional<ConcatPart>> concat_parts(const Graph& graph, bool all) {
  std::vector<std::optional<ConcatPart>> parts(graph.tensors.size());
  for (const Node& node : graph.nodes) {
    const auto* concat = std::get_if<Concat>(&node.operation);
    if (concat == nullptr || !(all || node.onnx_nodes.empty())) {
      continue;
    }
    std::vector<std::int64_t> start(graph.tensors[node.output].shape.size());
    for (const TensorId input : node.inputs) {
      parts[input] = {node.output, start};
      start[concat->axis] += graph.tensors[input].shape[concat->axis];
    }
  }
  return parts;
}

}  // namespace vnpu::compiler
