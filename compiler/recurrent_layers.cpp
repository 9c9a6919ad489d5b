#include "compiler/recurrent_layers.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "compiler/ir/graph/model_names.hpp"

namespace vnpu::compiler {
namespace {

/// The ONNX nodes that have become a Recurrent. One is also credited with the DequantizeLinear of
/// its weights, before its own operator, and with idle copies after it.
std::set<std::string> recurrent_operators(const Graph& graph) {
  std::set<std::string> operators;
  for (const Node& node : graph.nodes) {
    if (std::holds_alternative<Recurrent>(node.operation) && graph.onnx_operators) {
      const auto own = std::ranges::find_if(node.onnx_nodes, [&](const std::string& name) {
        const auto type = graph.onnx_operators->find(name);
        return type == graph.onnx_operators->end() || type->second != "DequantizeLinear";
      });
      operators.insert(own == node.onnx_nodes.end() ? node.name : *own);
    }
  }
  return operators;
}

/// The recurrent operator of each node that is part of one, by the node's name. A conversion that
/// --precision has added is part of an operator if it converts one of that operator's own tensors.
std::map<std::string, std::string> recurrent_owners(const Graph& graph) {
  const std::set<std::string> operators = recurrent_operators(graph);
  std::map<std::string, std::string> owners;
  std::map<TensorId, std::string> inner_tensors;
  for (const Node& node : graph.nodes) {
    const auto credit = std::ranges::find_if(
        node.onnx_nodes, [&](const std::string& name) { return operators.contains(name); });
    const auto source = inner_tensors.find(node.inputs[0]);
    if (credit != node.onnx_nodes.end()) {
      owners[node.name] = *credit;
    } else if (node.onnx_nodes.empty() && source != inner_tensors.end()) {
      owners[node.name] = source->second;
    } else {
      continue;
    }
    if (!graph.model_names ||
        !graph.model_names->makers.contains(graph.tensors[node.output].name)) {
      inner_tensors[node.output] = owners[node.name];
    }
  }
  return owners;
}

void absorb_layer(LayerInfo& whole, const LayerInfo& part) {
  for (const std::string& node : part.onnx_nodes) {
    if (std::ranges::find(whole.onnx_nodes, node) == whole.onnx_nodes.end()) {
      whole.onnx_nodes.push_back(node);
    }
  }
  if (part.macs > whole.macs) {
    whole.mac_type = part.mac_type;
    whole.weight_format = part.weight_format;
  }
  if (whole.operands.empty() || part.name == whole.name) {
    whole.operator_type = part.operator_type;
    whole.operands = part.operands;
  }
  whole.macs += part.macs;
  whole.demand += part.demand;
}

}  // namespace

void join_recurrent_layers(const Graph& graph, ProgramNotes& notes) {
  const std::map<std::string, std::string> owners = recurrent_owners(graph);
  std::map<std::string, std::int64_t> joined;
  std::vector<std::int64_t> numbers;  // by former number
  for (LayerInfo& layer : std::exchange(notes.layers, {})) {
    const auto owner = owners.find(layer.name);
    if (owner == owners.end()) {
      numbers.push_back(std::ssize(notes.layers));
      notes.layers.push_back(std::move(layer));
      continue;
    }
    const std::string& name = owner->second;
    const auto [entry, is_new] = joined.try_emplace(name, std::ssize(notes.layers));
    if (is_new) {
      notes.layers.push_back({.name = name});
    }
    absorb_layer(notes.layers[entry->second], layer);
    numbers.push_back(entry->second);
  }
  for (LayerSpan& span : notes.spans) {
    span.layer = numbers[span.layer];
  }
  const auto repeats = std::ranges::unique(notes.spans, {}, &LayerSpan::layer);
  notes.spans.erase(repeats.begin(), repeats.end());
}

}  // namespace vnpu::compiler
