#include "compiler/frontend/decoder/encoder.hpp"

#include <fmt/core.h>

#include <vector>

#include "compiler/frontend/decoder/signature.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/passes/passes.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

TensorId hidden_states_of(const Graph& graph) {
  const TensorId id = output_named(graph, "last_hidden_state");
  const Tensor& states = graph.tensors[id];
  if (!is_float(states.type) || states.shape.size() != 3 || states.shape[0] != 1) {
    throw InputError(
        fmt::format("output '{}' is {} {}, and so not the hidden states of one sequence",
                    states.name, name_of(states.type), format_shape(states.shape)));
  }
  return id;
}

/// The rows of the first table that the tokens index.
std::int64_t embedding_rows(const Graph& graph) {
  std::vector<bool> holds_tokens(graph.tensors.size());
  holds_tokens[graph.inputs[0]] = true;
  for (const Node& node : graph.nodes) {
    if (const auto* gather = std::get_if<Gather>(&node.operation);
        gather != nullptr && holds_tokens[node.inputs[1]]) {
      return graph.tensors[node.inputs[0]].shape[gather->axis];
    }
    holds_tokens[node.output] = node.inputs.size() == 1 && holds_tokens[node.inputs[0]];
  }
  return 0;
}

}  // namespace

std::string encoder_token_input(const ParsedModel& model) {
  return has_input(model, InputRole::tokens) ? token_input(model).tensor.name : "";
}

ImportedEncoder import_encoder(const ParsedModel& model, const ImportOptions& options,
                               std::int64_t tokens) {
  const std::string token_name = encoder_token_input(model);
  ImportedEncoder encoder{token_name.empty() ? model.translate(options, {})
                                             : translate_source(model, options, tokens)};
  Graph& graph = encoder.graph;
  graph.outputs = {hidden_states_of(graph)};
  graph.tensors[graph.outputs[0]].name = kEncoderStates;
  remove_unused(graph);
  encoder.results.states = graph.tensors[graph.outputs[0]];
  if (!token_name.empty()) {
    encoder.vocabulary = embedding_rows(graph);
  }
  if (!token_name.empty() && graph.inputs.size() > 1) {
    const Tensor given = graph.tensors[graph.inputs[1]];
    encoder.results.mask = Tensor{kEncoderMask, given.type, given.shape};
    graph.outputs.push_back(add_tensor(graph, *encoder.results.mask));
    graph.nodes.push_back({kEncoderMask, {}, Reshape{}, {graph.inputs[1]}, graph.outputs[1]});
  }
  optimise(graph, options.precision, options.optimisations, options.after_stage, options.keep_wide);
  return encoder;
}

}  // namespace vnpu::compiler
