#include "compiler/frontend/decoder/quantised_cache.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <vector>

#include "compiler/ir/graph/quantisation.hpp"
#include "compiler/passes/patterns/attention.hpp"

namespace vnpu::compiler {
namespace {

/// From a Concat to an attention's keys or values, each list with the last node first.
struct OperandPath {
  const Node* concat = nullptr;        // null if the path has other nodes, or another start
  std::vector<const Node*> functions;  // of each element alone
  std::vector<const Node*> copies;
};

bool has_scalar_operands(const Tracer& tracer, const Node& node) {
  return std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                     [&](TensorId id) { return tracer.is_known_scalar(id); });
}

OperandPath path_to(const Tracer& tracer, TensorId id) {
  OperandPath path;
  const Node* node = tracer.producer(id);
  for (; node != nullptr && has_scalar_operands(tracer, *node);
       node = tracer.producer(node->inputs[0])) {
    const auto* map = std::get_if<Map>(&node->operation);
    if (map != nullptr && !map->expression.terms.empty() &&
        tracer.shape(node->inputs[0]) == tracer.shape(node->output)) {
      path.functions.push_back(node);
    } else if ((map != nullptr && map->expression.terms.empty()) ||
               std::holds_alternative<Reshape>(node->operation) ||
               std::holds_alternative<Transpose>(node->operation)) {
      path.copies.push_back(node);
    } else {
      break;
    }
  }
  if (node != nullptr && std::holds_alternative<Concat>(node->operation) &&
      node->inputs.size() == 2) {
    path.concat = node;
  }
  return path;
}

/// `path` ends with a dequantiser. That stays after the Concat if its integers have 8 bits.
void reorder_path(Graph& graph, Splicer& splicer, const OperandPath& path) {
  const Node& dequantiser = *path.functions.front();
  const bool keeps_integers = is_8_bit(graph.tensors[dequantiser.inputs[0]].type);
  TensorId value = path.concat->inputs[1];
  const auto repeat = [&](const Node& node, TensorId typed_as, TensorId shaped_as) {
    std::vector<TensorId> inputs = node.inputs;
    inputs[0] = value;
    value = splicer.add(node.operation, inputs, graph.tensors[typed_as].type,
                        graph.tensors[shaped_as].shape);
    splicer.credit(node.onnx_nodes);
  };
  splicer.begin_replacing(dequantiser.output, path.concat->name);
  for (const Node* node : std::views::reverse(path.functions)) {
    if (node != &dequantiser || !keeps_integers) {
      repeat(*node, node->output, value);
    }
  }
  value = splicer.add(path.concat->operation, {path.concat->inputs[0], value},
                      graph.tensors[value].type, graph.tensors[path.concat->output].shape);
  splicer.credit(path.concat->onnx_nodes);
  if (keeps_integers) {
    repeat(dequantiser, dequantiser.output, value);
  }
  for (const Node* node : std::views::reverse(path.copies)) {
    repeat(*node, value, node->output);
  }
  splicer.give(Reshape{}, {value});
}

}  // namespace

const Node* scalar_dequantiser(const Tracer& tracer, TensorId id) {
  const Node* node = tracer.producer(id);
  return node != nullptr && is_dequantise(tracer.graph(), *node) &&
                 has_scalar_operands(tracer, *node)
             ? node
             : nullptr;
}

void quantise_before_caching(Graph& graph) {
  Tracer tracer(graph);
  Splicer splicer(graph);
  std::set<TensorId> done;
  for (const AttentionMatch& match : find_attention(tracer)) {
    for (const TensorId source : {match.keys.source, match.values.source}) {
      if (scalar_dequantiser(tracer, source) == nullptr || !done.insert(source).second) {
        continue;
      }
      if (const OperandPath path = path_to(tracer, source);
          path.concat != nullptr && !path.functions.empty()) {
        reorder_path(graph, splicer, path);
      }
    }
  }
  std::move(splicer).apply();
}

}  // namespace vnpu::compiler
