#include "compiler/frontend/decoder/decoder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/decoder/cached_attention.hpp"
#include "compiler/frontend/decoder/last_row.hpp"
#include "compiler/frontend/decoder/positions.hpp"
#include "compiler/frontend/decoder/signature.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/passes/passes.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

/// Not 0 or 1, for which exporters and the importer take short cuts.
constexpr std::int64_t kShortPast = kLeastPastTokens - 1;

TensorId logits_of(const Graph& graph, std::int64_t tokens) {
  const auto named = std::ranges::find_if(
      graph.outputs, [&](TensorId id) { return graph.tensors[id].name == "logits"; });
  const TensorId id = named == graph.outputs.end() ? graph.outputs[0] : *named;
  const Tensor& logits = graph.tensors[id];
  const std::int64_t rows =
      logits.shape.empty() ? 0 : element_count(logits.shape) / logits.shape.back();
  if (!is_float(logits.type) ||
      !(rows == 1 || (rows == tokens && logits.shape.end()[-2] == rows))) {
    throw InputError(fmt::format("output '{}' is {} {}, and so not the logits of {} tokens",
                                 logits.name, name_of(logits.type), format_shape(logits.shape),
                                 tokens));
  }
  return id;
}

/// Leaves the tokens, as i32, and the position.
void replace_inputs(Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  for (auto past = graph.inputs.begin() + 1; past != graph.inputs.end(); ++past) {
    if (uses[*past] > 0) {
      throw InputError(
          fmt::format("input '{}' is read by something that is not recognised as attention",
                      graph.tensors[*past].name));
    }
  }
  const TensorId own_id = graph.inputs[0];
  const Tensor own = graph.tensors[own_id];
  const TensorId tokens =
      add_tensor(graph, {"tokens", DataType::i32, {1, element_count(own.shape)}});
  const TensorId shaped = add_tensor(graph, {"tokens/shaped", DataType::i32, own.shape});
  graph.nodes.insert(graph.nodes.begin(),
                     {{"tokens", {}, Reshape{}, {tokens}, shaped},
                      {"tokens", {}, Map{conversion(DataType::i32, own.type)}, {shaped}, own_id}});
  graph.inputs = {tokens, add_tensor(graph, {"position", DataType::i32, {}})};
}

}  // namespace

bool takes_several_tokens(const ParsedModel& model) {
  // A merged model's branch with a past may have been traced for one token, with no causal mask.
  return token_input(model).tensor.shape.back() == 0 &&
         std::ranges::none_of(model.inputs(), [](const DeclaredInput& input) {
           return input.tensor.name == "use_cache_branch";
         });
}

Graph import_decoder(const ParsedModel& model, const ImportOptions& options, std::int64_t tokens,
                     std::int64_t context) {
  const std::int64_t most_past = context - tokens;
  Graph graph = translate_step(model, options, tokens, most_past);
  const TensorId logits = logits_of(graph, tokens);
  graph.outputs = cache_attention(graph, options.precision);
  graph.outputs.insert(graph.outputs.begin(), logits);
  remove_unused(graph);
  replace_inputs(graph);

  const Graph shorter = translate_step(model, options, tokens, kShortPast);
  follow_position(graph, most_past, {shorter, kShortPast}, graph.inputs[decoder_position]);
  if (const Shape shape = graph.tensors[graph.outputs[0]].shape;
      element_count(shape) > shape.back()) {
    graph.inputs.push_back(add_tensor(graph, {"row", DataType::i32, {}}));
    keep_one_row(graph, graph.inputs[decoder_row]);
  }
  optimise(graph, options.precision, options.optimisations, options.after_stage, options.keep_wide);
  return graph;
}

}  // namespace vnpu::compiler
