#include "compiler/frontend/decoder/decoder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/decoder/cached_attention.hpp"
#include "compiler/frontend/decoder/cross_cache.hpp"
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
  const TensorId id = output_named(graph, "logits");
  const Tensor& logits = graph.tensors[id];
  const std::int64_t vocabulary = logits.shape.empty() ? 0 : logits.shape.back();
  const std::int64_t rows = vocabulary == 0 ? 0 : element_count(logits.shape) / vocabulary;
  if (!is_float(logits.type) ||
      !(rows == 1 || (rows == tokens && logits.shape.end()[-2] == rows))) {
    throw InputError(fmt::format("output '{}' is {} {}, and so not the logits of {} tokens",
                                 logits.name, name_of(logits.type), format_shape(logits.shape),
                                 tokens));
  }
  return id;
}

/// Outputs other than the logits, such as attention weights, are dropped.
Graph logits_graph(const ParsedModel& model, const ImportOptions& options,
                   const DecoderStep& step) {
  Graph graph = translate_step(model, options, step);
  graph.outputs = {logits_of(graph, step.tokens)};
  remove_unused(graph);
  return graph;
}

/// Makes the tokens i32, and drops the past inputs, which lie between the position and the resident
/// inputs.
void replace_inputs(Graph& graph, std::int64_t resident) {
  const std::vector<int> uses = count_uses(graph);
  const auto first_past = graph.inputs.begin() + decoder_position + 1;
  for (auto past = first_past; past != graph.inputs.end() - resident; ++past) {
    if (uses[*past] > 0) {
      throw InputError(
          fmt::format("input '{}' is read by something that is not recognised as attention",
                      graph.tensors[*past].name));
    }
  }
  graph.inputs.erase(first_past, graph.inputs.end() - resident);
  const TensorId own_id = graph.inputs[0];
  const Tensor own = graph.tensors[own_id];
  const TensorId tokens =
      add_tensor(graph, {"tokens", DataType::i32, {1, element_count(own.shape)}});
  const TensorId shaped = add_tensor(graph, {"tokens/shaped", DataType::i32, own.shape});
  graph.nodes.insert(graph.nodes.begin(),
                     {{"tokens", {}, Reshape{}, {tokens}, shaped},
                      {"tokens", {}, Map{conversion(DataType::i32, own.type)}, {shaped}, own_id}});
  graph.inputs[decoder_tokens] = tokens;
}

}  // namespace

void require_past_inputs(const ParsedModel& model) {
  if (!has_input(model, InputRole::past)) {
    throw InputError(
        "it has no inputs for past keys and values, such as past_key_values.0.key; export it with "
        "them (in Optimum, --task text-generation-with-past, or another task that ends so)");
  }
}

bool is_merged(const ParsedModel& model) {
  return std::ranges::any_of(model.inputs(), [](const DeclaredInput& input) {
    return input.tensor.name == "use_cache_branch";
  });
}

bool reads_encoder(const ParsedModel& model) {
  return needs_projections(model) || has_input(model, InputRole::encoder_states);
}

bool needs_projections(const ParsedModel& model) { return has_input(model, InputRole::cross_past); }

bool takes_several_tokens(const ParsedModel& model) {
  // A merged model's branch with a past may have been traced for one token, with no causal mask.
  return token_input(model).tensor.shape.back() == 0 && !is_merged(model);
}

Graph import_projections(const ParsedModel& first_step, const ImportOptions& options,
                         const EncoderResults& encoder) {
  Graph graph = translate_step(first_step, options, {.encoder = &encoder});
  std::erase_if(graph.inputs, [&](TensorId id) {
    return role_of(graph.tensors[id]) != InputRole::encoder_states;
  });
  const std::vector<bool> is_fixed = follows_only(graph, graph.inputs);
  std::erase_if(graph.outputs, [&](TensorId id) { return !is_fixed[id]; });
  remove_unused(graph);
  return graph;
}

Graph import_cross_cache(const ParsedModel& model, const ImportOptions& options,
                         const EncoderSide& side) {
  Graph step = logits_graph(model, options, {1, kShortPast, &side.results});
  Graph graph = extract_cross_cache(step, side, options.precision).graph;
  optimise(graph, options.precision, options.optimisations, options.after_stage, options.keep_wide);
  return graph;
}

Graph import_decoder(const ParsedModel& model, const ImportOptions& options, std::int64_t tokens,
                     std::int64_t context, const EncoderSide* side) {
  const std::int64_t most_past = context - tokens;
  const EncoderResults* encoder = side == nullptr ? nullptr : &side->results;
  Graph graph = logits_graph(model, options, {tokens, most_past, encoder});
  const Graph shorter = translate_step(model, options, {tokens, kShortPast, encoder});
  const std::int64_t resident =
      side == nullptr ? 0 : extract_cross_cache(graph, *side, options.precision).resident_inputs;
  const TensorId position = add_tensor(graph, {"position", DataType::i32, {}});
  graph.inputs.insert(graph.inputs.begin() + decoder_position, position);
  const std::vector<TensorId> caches = cache_attention(
      graph,
      {options.precision, position, {graph.inputs.end() - resident, graph.inputs.end()}, shorter});
  graph.outputs.insert(graph.outputs.end(), caches.begin(), caches.end());
  remove_unused(graph);
  replace_inputs(graph, resident);

  follow_position(graph, most_past, {shorter, kShortPast}, graph.inputs[decoder_position]);
  if (const Shape shape = graph.tensors[graph.outputs[0]].shape;
      element_count(shape) > shape.back()) {
    const TensorId row = add_tensor(graph, {"row", DataType::i32, {}});
    graph.inputs.insert(graph.inputs.begin() + decoder_row, row);
    keep_one_row(graph, row);
  }
  optimise(graph, options.precision, options.optimisations, options.after_stage, options.keep_wide);
  return graph;
}

}  // namespace vnpu::compiler
