#include "compiler/analysis/reference/interpreter.hpp"

#include <fmt/core.h>

#include "compiler/analysis/reference/operations.hpp"
#include "compiler/analysis/reference/work.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/ir/graph/text.hpp"
#include "spec/support/error.hpp"
#include "spec/support/progress.hpp"

namespace vnpu::compiler {
namespace {

std::vector<Tensor> tensors_with_inputs(const Graph& graph, const std::vector<Bytes>& inputs) {
  if (inputs.size() != graph.inputs.size()) {
    throw InputError(fmt::format("the model takes {} inputs, but {} were given",
                                 graph.inputs.size(), inputs.size()));
  }
  std::vector<Tensor> tensors = graph.tensors;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    Tensor& tensor = tensors[graph.inputs[index]];
    if (std::ssize(inputs[index]) != byte_count(tensor)) {
      throw InputError(fmt::format("input '{}' is {}, of {} bytes, but {} were given", tensor.name,
                                   format_type(tensor), byte_count(tensor), inputs[index].size()));
    }
    tensor.data = std::make_shared<const Bytes>(inputs[index]);
  }
  for (const Tensor& tensor : tensors) {
    if (tensor.is_constant && !tensor.data) {
      throw InputError(fmt::format(
          "values cannot be computed, as the external data of '{}' is absent", tensor.name));
    }
  }
  return tensors;
}

}  // namespace

Bytes evaluate(const Operation& operation, const std::vector<Tensor>& inputs,
               const Tensor& output) {
  return std::visit([&](const auto& chosen) { return reference::run(chosen, inputs, output); },
                    operation);
}

std::vector<Bytes> run_reference(const Graph& graph, const std::vector<Bytes>& inputs,
                                 const NodeObserver& observer) {
  std::vector<Tensor> tensors = tensors_with_inputs(graph, inputs);
  std::vector<int> uses_left = count_uses(graph);
  Progress progress("running the reference", steps_to_evaluate(graph));
  for (const Node& node : graph.nodes) {
    std::vector<Tensor> operands;
    for (const TensorId input : node.inputs) {
      operands.push_back(tensors[input]);
      if (--uses_left[input] == 0) {
        tensors[input].data.reset();
      }
    }
    Bytes value = evaluate(node.operation, operands, tensors[node.output]);
    if (observer) {
      observer(node, value);
    }
    tensors[node.output].data = std::make_shared<const Bytes>(std::move(value));
    progress.advance(steps_to_evaluate(graph, node));
  }
  std::vector<Bytes> outputs;
  for (const TensorId output : graph.outputs) {
    outputs.push_back(*tensors[output].data);
  }
  return outputs;
}

}  // namespace vnpu::compiler
