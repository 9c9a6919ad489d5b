// The fused operators that onnxruntime's optimiser and model builder put in transformers, as the
// standard's operators.

#include <fmt/core.h>

#include <array>
#include <numeric>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/delegation.hpp"
#include "compiler/frontend/onnx/operators/indexing.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// With `has_shift` it is a LayerNormalization, else an RMSNormalization.
auto import_skip_normalisation(bool has_shift) {
  return [has_shift](OnnxNode& node) {
    constexpr std::size_t kSumOutput = 3;
    const TensorId sum = plus_optional_input(
        node, plus_optional_input(node, node.float_input(0), 1), has_shift ? 4 : 3);
    node.give(delegate(node, has_shift ? "LayerNormalization" : "RMSNormalization",
                       {sum, node.input(2), has_shift ? input_or_omitted(node, 3) : kOmitted},
                       {{"epsilon", node.real("epsilon", 1e-12F)}}));
    if (node.outputs.size() > kSumOutput) {
      node.outputs[kSumOutput] = sum;
    }
  };
}

auto import_biased_gelu(const char* approximation) {
  return [approximation](OnnxNode& node) {
    node.give(delegate(node, "Gelu", {plus_optional_input(node, node.float_input(0), 1)},
                       {{"approximate", std::string(approximation)}}));
  };
}

/// [1, count] from `first` on. They have a name so that a decoder's importer can find them.
TensorId consecutive_positions(GraphBuilder& build, std::int64_t first, std::int64_t count) {
  require_valid(count <= kShapeValueLimit,
                fmt::format("it numbers {} positions; the limit is {}", count, kShapeValueLimit));
  Shape values(count);
  std::iota(values.begin(), values.end(), first);
  Tensor positions = constant_from_integers(DataType::i64, {1, count}, values);
  positions.name = build.node_name() + "/positions";
  return build.add(std::move(positions));
}

void import_fused_rotary_embedding(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const Shape shape = build.shape(node.float_input(0));
  const Shape table = build.shape(node.float_input(2));
  require_valid(shape.size() >= 3 && table.size() == 2, "it takes 3 or 4 axes, and tables of 2");
  TensorId positions = node.input(1);
  if (element_count(build.shape(positions)) == 1) {  // that of the first token
    positions = build.binary(Function::add, build.reshape(positions, {1, 1}),
                             consecutive_positions(build, 0, shape.end()[-2]));
  }
  const std::int64_t stated = node.integer("rotary_embedding_dim", 0);
  const std::int64_t pairs = stated > 0 ? stated / 2 : table[1];
  require_valid(pairs > 0 && pairs <= table[1],
                fmt::format("its tables, {}, have too few columns", format_shape(table)));
  Attributes attributes = node.attributes;
  if (node.integer("num_heads", 0) == 0) {
    attributes["num_heads"] = shape.back() / (2 * table[1]);
  }
  attributes["rotary_embedding_dim"] = 2 * pairs;
  // onnxruntime takes a table's rows to be as long as the rotation needs, whatever its shape.
  const auto rows = [&](std::size_t index) {
    if (pairs == table[1]) {
      return node.input(index);
    }
    const TensorId flat = build.reshape(node.input(index), {element_count(table)});
    return build.reshape(build.slice(flat, 0, 0, table[0] * pairs), {table[0], pairs});
  };
  node.give(
      delegate(node, "RotaryEmbedding", {node.input(0), rows(2), rows(3), positions}, attributes));
}

void import_embedding_normalisation(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const Shape tokens = build.shape(node.input(0));
  require_valid(tokens.size() == 2, "its token IDs must have 2 axes");
  const auto rows = [&](std::size_t table, TensorId indices) {
    return delegate(node, "Gather", {node.float_input(table), indices});
  };
  const TensorId words = rows(2, node.input(0));
  const TensorId positions =
      node.has_input(8) ? node.input(8) : positions_along(build, tokens[1], 1, 2);
  TensorId sum = build.binary(Function::add, words, rows(3, positions));
  sum = node.has_input(1) ? build.binary(Function::add, sum, rows(4, node.input(1))) : sum;
  TensorId lengths = build.expand(build.scalar(DataType::i32, 0), {tokens[0]});
  if (node.has_input(7)) {
    const TensorId ones = build.map({build.reshape(node.input(7), tokens)}, [](const Formulas& in) {
      return compute(Function::equal, in[0], in[0].constant(1)).as(DataType::i32);
    });
    lengths = build.reshape(reduce_axes(build, Reducer::sum, ones, {1}), {tokens[0]});
  }
  node.give_all({delegate(node, "LayerNormalization", {sum, node.input(5), node.input(6)},
                          {{"epsilon", node.real("epsilon", 1e-12F)}}),
                 lengths, sum});
}

enum GroupQueryInput : std::uint8_t {
  grouped_past_keys = 3,
  grouped_past_values,
  grouped_last_positions,
  grouped_total_length,
  grouped_cosines,
  grouped_sines,
  grouped_positions,
  grouped_bias,
  grouped_sinks,
  grouped_key_scales,
  grouped_value_scales,
  grouped_query_gains,
  grouped_key_gains,
  grouped_query_lengths,
};

/// Queries, keys and values, which may be packed in input 0.
std::vector<TensorId> unpacked_projections(const OnnxNode& node, std::int64_t heads,
                                           std::int64_t shared_heads) {
  const Shape shape = node.build.shape(node.float_input(0));
  require_valid(shape.size() == 3 && heads > 0 && shared_heads > 0 && heads <= shape[2] &&
                    shared_heads <= heads,
                "its queries must have 3 axes, and hold its heads");
  if (node.has_input(1)) {
    return {node.input(0), node.input(1), node.input(2)};
  }
  const std::int64_t all_heads = heads + (2 * shared_heads);
  require_valid(
      shape[2] % all_heads == 0,
      fmt::format("its packed input, {}, does not hold {} heads", format_shape(shape), all_heads));
  const std::int64_t channels = shape[2] / all_heads;
  const auto part = [&](std::int64_t first, std::int64_t count) {
    return node.build.slice(node.input(0), 2, first * channels, count * channels);
  };
  return {part(0, heads), part(heads, shared_heads), part(heads + shared_heads, shared_heads)};
}

TensorId normalise_heads(const OnnxNode& node, TensorId input, std::int64_t heads, TensorId gains,
                         float epsilon) {
  const Shape shape = node.build.shape(input);
  require_valid(shape.size() == 3, "its keys must have 3 axes");
  const TensorId apart = node.build.reshape(input, {shape[0], shape[1], heads, shape[2] / heads});
  return node.build.reshape(
      delegate(node, "RMSNormalization", {apart, gains}, {{"epsilon", epsilon}}), shape);
}

void import_group_query_attention(OnnxNode& node) {
  GraphBuilder& build = node.build;
  for (const std::size_t index :
       {grouped_sinks, grouped_key_scales, grouped_value_scales, grouped_query_lengths}) {
    node.require_support(!node.has_input(index), fmt::format("input {}", index));
  }
  node.require_support(node.integer("smooth_softmax", 0) <= 0, "smooth_softmax");
  const std::array heads{node.integer("num_heads"), node.integer("kv_num_heads")};
  std::vector<TensorId> inputs = unpacked_projections(node, heads[0], heads[1]);
  const std::int64_t tokens = build.shape(inputs[0])[1];
  const bool has_past = node.has_input(grouped_past_keys);
  require_valid(!has_past || build.rank(node.input(grouped_past_keys)) == 4,
                "its past keys must have 4 axes");
  const std::int64_t past = has_past ? build.shape(node.input(grouped_past_keys))[2] : 0;
  for (const std::int64_t last : integers_of(build.value(node.input(grouped_last_positions)))) {
    node.require_support(last == past + tokens - 1, "padding");
  }
  for (const std::size_t which : {0, 1}) {
    const float epsilon = node.real(which == 0 ? "q_norm_epsilon" : "k_norm_epsilon",
                                    node.real("qk_norm_epsilon", 1e-6F));
    if (node.has_input(grouped_query_gains + which)) {
      inputs[which] = normalise_heads(node, inputs[which], heads[which],
                                      node.input(grouped_query_gains + which), epsilon);
    }
  }
  if (node.integer("do_rotary", 0) != 0) {
    const TensorId positions = node.has_input(grouped_positions)
                                   ? node.input(grouped_positions)
                                   : consecutive_positions(build, past, tokens);
    const Shape table = build.shape(node.float_input(grouped_cosines));
    require_valid(table.size() == 2, "its cosines must have 2 axes");
    for (const std::size_t which : {0, 1}) {
      inputs[which] = delegate(
          node, "RotaryEmbedding",
          {inputs[which], node.input(grouped_cosines), node.input(grouped_sines), positions},
          {{"num_heads", heads[which]},
           {"interleaved", node.integer("rotary_interleaved", 0)},
           {"rotary_embedding_dim", 2 * table[1]}});
    }
  }
  inputs.insert(inputs.end(),
                {input_or_omitted(node, grouped_bias), input_or_omitted(node, grouped_past_keys),
                 input_or_omitted(node, grouped_past_values)});
  const std::int64_t window = node.integer("local_window_size", -1);
  require_valid(window != 0, "a local_window_size of 0 hides every key");
  Attributes attributes{{"q_num_heads", heads[0]},
                        {"kv_num_heads", heads[1]},
                        {"is_causal", node.integer("causal", 1)},
                        {"left_window_size", window > 0 ? window - 1 : std::int64_t{-1}},
                        {"softcap", node.real("softcap", 0)}};
  if (node.real("scale", 0) != 0) {
    attributes["scale"] = node.real("scale");
  }
  node.give_all(delegate_all(node, "Attention", 3, inputs, attributes));
}

}  // namespace

OnnxOperators fused_transformer_operators() {
  return {
      {"SimplifiedLayerNormalization", 2, 2, "axis epsilon stash_type", "",
       [](OnnxNode& node) {
         node.give(delegate(node, "RMSNormalization", node.inputs, node.attributes));
       }},
      {"com.microsoft.SkipSimplifiedLayerNormalization", 3, 4, "epsilon",
       "Only the result and the sum are available as outputs.", import_skip_normalisation(false)},
      {"com.microsoft.SkipLayerNormalization", 3, 5, "epsilon",
       "Only the result and the sum are available as outputs.", import_skip_normalisation(true)},
      {"com.microsoft.Gelu", 1, 1, "", "", import_biased_gelu("none")},
      {"com.microsoft.BiasGelu", 2, 2, "", "", import_biased_gelu("none")},
      {"com.microsoft.FastGelu", 1, 2, "", "", import_biased_gelu("tanh")},
      {"com.microsoft.QuickGelu", 1, 1, "alpha", "",
       [](OnnxNode& node) {
         node.give(delegate(node, "Swish", node.inputs, {{"alpha", node.real("alpha", 1.702F)}}));
       }},
      {"com.microsoft.EmbedLayerNormalization", 7, 9, "epsilon", "",
       import_embedding_normalisation},
      {"com.microsoft.RotaryEmbedding", 4, 4, "interleaved num_heads rotary_embedding_dim",
       "As in onnxruntime, a table is read in rows of rotary_embedding_dim / 2, even if it is "
       "wider.",
       import_fused_rotary_embedding},
      {"com.microsoft.GroupQueryAttention", 7, 17,
       "causal do_rotary k_norm_epsilon kv_num_heads local_window_size num_heads q_norm_epsilon "
       "qk_norm_epsilon rotary_interleaved scale smooth_softmax softcap",
       "seqlens_k decides a shape, and must indicate no padding. No head sinks, smoothing or "
       "quantised cache.",
       import_group_query_attention},
  };
}

}  // namespace vnpu::compiler
