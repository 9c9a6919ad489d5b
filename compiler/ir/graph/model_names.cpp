#include "compiler/ir/graph/model_names.hpp"

#include <algorithm>

#include "compiler/ir/graph/edit.hpp"

namespace vnpu::compiler {

ModelNames find_model_names(const Graph& imported) {
  std::vector<const Node*> producers(imported.tensors.size());
  std::vector<bool> is_named(imported.tensors.size());
  std::ranges::for_each(imported.inputs, [&](TensorId id) { is_named[id] = true; });
  std::ranges::for_each(imported.outputs, [&](TensorId id) { is_named[id] = true; });
  for (const Node& node : imported.nodes) {
    if (node.onnx_nodes.empty()) {
      continue;
    }
    for (const TensorId id : node.inputs) {
      if (producers[id] != nullptr ? producers[id]->onnx_nodes != node.onnx_nodes
                                   : imported.tensors[id].is_constant) {
        is_named[id] = true;
      }
    }
    producers[node.output] = &node;
  }
  ModelNames names;
  for (std::size_t id = 0; id < is_named.size(); ++id) {
    if (is_named[id]) {
      std::string& maker = names.makers[imported.tensors[id].name];
      if (producers[id] != nullptr) {
        maker = producers[id]->onnx_nodes.back();
        names.results[maker] = imported.tensors[id].name;
      }
    }
  }
  return names;
}

std::vector<std::string> names_in_model(const Graph& graph) {
  std::vector<std::string> names;
  names.reserve(graph.tensors.size());
  for (const Tensor& tensor : graph.tensors) {
    names.push_back(tensor.name);
  }
  for (const Node& node : graph.nodes) {
    if (!graph.model_names || graph.model_names->makers.contains(names[node.output])) {
      continue;
    }
    const auto& results = graph.model_names->results;
    if (is_movement(node.operation) || node.onnx_nodes.empty()) {
      names[node.output] = names[node.inputs[0]];
    } else if (const auto found = results.find(node.onnx_nodes.back()); found != results.end()) {
      names[node.output] = found->second;
    }
  }
  return names;
}

}  // namespace vnpu::compiler
