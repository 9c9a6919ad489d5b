#include "compiler/backend/lowering/lowering.hpp"

#include <algorithm>

#include "compiler/backend/lowering/nest.hpp"
#include "compiler/backend/lowering/operations.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// Copies a tensor to each of the model's outputs that it is, unless it was computed there.
void deliver(LoweringContext& context, const Graph& graph, TensorId id) {
  for (std::size_t index = 0; index < graph.outputs.size(); ++index) {
    if (graph.outputs[index] != id) {
      continue;
    }
    const View source = context.view_of(id);
    const View destination = context.output_view(index);
    if (source.buffer != destination.buffer) {
      copy_view(context, source, destination);
    }
  }
}

}  // namespace

LoweredGraph lower_graph(const Graph& graph, const Target& target, const LoweringOptions& options) {
  LoweringContext context(graph, target, options);
  std::vector<bool> delivered(graph.tensors.size());
  for (const Node& node : graph.nodes) {
    context.begin_layer(node.name, node.onnx_nodes);
    if (context.recomputed_by(node.output) != nullptr) {
      continue;
    }
    std::visit([&](const auto& operation) { lower(context, node, operation); }, node.operation);
    deliver(context, graph, node.output);
    delivered[node.output] = true;
  }
  for (const TensorId id : graph.outputs) {
    if (!delivered[id] && element_count(graph.tensors[id].shape) > 0) {  // an input or a constant
      context.begin_layer(graph.tensors[id].name, {});
      deliver(context, graph, id);
      delivered[id] = true;
    }
  }
  return std::move(context).finish();
}

}  // namespace vnpu::compiler
