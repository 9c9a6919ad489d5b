// onnxruntime's Attention and MultiHeadAttention, as the standard's Attention with a bias on its
// scores.

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "compiler/frontend/onnx/operators/delegation.hpp"
#include "compiler/frontend/onnx/operators/indexing.hpp"
#include "compiler/frontend/onnx/operators/product.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// Queries are [batch, positions, channels]. Keys and values are so too, or have 4 axes.
struct HeadOperands {
  std::array<TensorId, 3> projections{};
  TensorId padding = kOmitted;
  TensorId bias = kOmitted;
  std::array<TensorId, 2> past{kOmitted, kOmitted};
};

/// Such a padding mask shifts all the scores of a query alike, which Softmax undoes.
bool is_same_for_all_keys(const Shape& mask) { return mask.size() == 2 && mask[1] == 1; }

/// What a padding mask adds to scores [batch, 1, queries, keys]. It is a flag for each key or each
/// score, or else where each sequence ends and perhaps then where it starts.
TensorId padding_scores(const OnnxNode& node, TensorId mask, const Shape& scores) {
  GraphBuilder& build = node.build;
  const float hidden = node.real("mask_filter_value", -10000);
  const auto score = [&](Formula is_visible) {
    const Formula zero = is_visible.as(DataType::f32).constant(0);
    return compute(Function::select, is_visible, zero, zero.constant(hidden));
  };
  mask = build.convert(mask, DataType::i32);
  const Shape shape = build.shape(mask);
  const std::int64_t batch = scores[0];
  if (shape == Shape{batch} || shape == Shape{2 * batch} || shape == Shape{(3 * batch) + 2}) {
    const auto part = [&](std::int64_t first) {
      return build.along_axis(build.slice(mask, 0, first, batch), 0, 4);
    };
    const TensorId starts = shape[0] == 2 * batch ? part(batch) : build.scalar(DataType::i32, 0);
    return build.map(
        {positions_along(build, scores[3], 3, 4), starts, part(0)}, [&](const Formulas& in) {
          return score(compute(Function::bit_and, compute(Function::less_equal, in[1], in[0]),
                               compute(Function::less, in[0], in[2])));
        });
  }
  node.require_support(shape.size() == 2 || shape.size() == 3,
                       fmt::format("a mask of shape {}", format_shape(shape)));
  require_valid(shape.back() == scores[3],
                fmt::format("its mask, {}, does not fit {} keys", format_shape(shape), scores[3]));
  return build.map(
      {build.reshape(mask, {shape[0], 1, shape.size() == 3 ? shape[1] : 1, shape.back()})},
      [&](const Formulas& in) { return score(compute(Function::less, in[0].constant(0), in[0])); });
}

/// onnxruntime never hides a key from the last query, even if there are more new keys than queries.
TensorId open_ended_causal_scores(GraphBuilder& build, const Shape& scores, std::int64_t past) {
  return build.map(
      {positions_along(build, scores[2], 2, 4), positions_along(build, scores[3], 3, 4)},
      [&](const Formulas& in) {
        const Formula is_last =
            compute(Function::equal, in[0], in[0].constant(static_cast<double>(scores[2] - 1)));
        const Formula is_earlier =
            compute(Function::less_equal, in[1], in[0] + static_cast<double>(past));
        const Formula zero = in[0].as(DataType::f32).constant(0);
        return compute(Function::select, compute(Function::bit_or, is_last, is_earlier), zero,
                       zero.constant(-INFINITY));
      });
}

/// The result, and the keys and values with their past.
std::vector<TensorId> attend_by_heads(const OnnxNode& node, const HeadOperands& operands) {
  GraphBuilder& build = node.build;
  const auto [queries, keys, values] = operands.projections;
  require_valid(build.rank(queries) == 3 && build.rank(keys) >= 3 &&
                    (operands.past[0] == kOmitted || build.rank(operands.past[0]) == 4),
                "its queries must have 3 axes, its keys 3 or 4, and its past keys 4");
  const std::int64_t past = operands.past[0] == kOmitted ? 0 : build.shape(operands.past[0])[2];
  const std::int64_t added = build.shape(keys).end()[-2];
  const Shape scores{build.shape(queries)[0], 1, build.shape(queries)[1], past + added};
  TensorId bias = operands.bias;
  const auto add_to_scores = [&](TensorId term) {
    term = build.convert(term, build.type(queries));
    bias = bias == kOmitted ? term : build.binary(Function::add, bias, term);
  };
  // The standard's Attention would hide the keys that a short bias lacks.
  require_valid(bias == kOmitted || (build.rank(bias) > 0 && build.shape(bias).back() == scores[3]),
                fmt::format("its attention_bias must have a value for each of {} keys", scores[3]));
  if (operands.padding != kOmitted && !is_same_for_all_keys(build.shape(operands.padding))) {
    add_to_scores(padding_scores(node, operands.padding, scores));
  }
  const bool is_causal = node.integer("unidirectional", 0) != 0;
  if (is_causal && added > scores[2]) {
    add_to_scores(open_ended_causal_scores(build, scores, past));
  }
  Attributes attributes{{"q_num_heads", node.integer("num_heads")},
                        {"kv_num_heads", node.integer("num_heads")},
                        {"is_causal", std::int64_t{is_causal && added <= scores[2] ? 1 : 0}}};
  if (node.real("scale", 0) != 0) {
    attributes["scale"] = node.real("scale");
  }
  return delegate_all(node, "Attention", 3,
                      {queries, keys, values, bias, operands.past[0], operands.past[1]},
                      attributes);
}

/// Part `index` of [batch, positions, heads, parts, channels].
TensorId packed_projection(GraphBuilder& build, TensorId packed, std::int64_t parts,
                           std::int64_t index) {
  const Shape shape = build.shape(packed);
  require_valid(
      shape.size() == 5 && shape[3] == parts,
      fmt::format("a packed input must be [batch, positions, heads, {}, channels], not {}", parts,
                  format_shape(shape)));
  return build.reshape(build.slice(packed, 3, index, 1), {shape[0], shape[1], shape[2] * shape[4]});
}

void import_multi_head_attention(OnnxNode& node) {
  GraphBuilder& build = node.build;
  node.require_support(!node.has_input(8) && !node.has_input(9), "a cache that is shared");
  HeadOperands operands{.padding = input_or_omitted(node, 4),
                        .bias = input_or_omitted(node, 5),
                        .past = {input_or_omitted(node, 6), input_or_omitted(node, 7)}};
  const std::int64_t last = !node.has_input(1) ? 0 : (node.has_input(2) ? 2 : 1);
  std::int64_t first_bias = 0;
  for (std::int64_t index = 0; index < 3; ++index) {
    TensorId& projection = operands.projections[index];
    projection = last == 2 || index < last
                     ? node.float_input(index)
                     : packed_projection(build, node.float_input(last), 3 - last, index - last);
    // Keys and values that are already split into heads have had their bias.
    if (node.has_input(3) && build.rank(projection) == 3) {
      const std::int64_t channels = build.shape(projection)[2];
      require_valid(
          build.rank(node.input(3)) == 1 && build.shape(node.input(3))[0] >= first_bias + channels,
          "its bias needs a value for each channel of its queries, keys and values");
      projection = build.binary(Function::add, projection,
                                build.slice(node.input(3), 0, first_bias, channels));
      first_bias += channels;
    }
  }
  node.give_all(attend_by_heads(node, operands));
}

void import_projecting_attention(OnnxNode& node) {
  GraphBuilder& build = node.build;
  node.require_support(!node.has_input(6), "a cache that is shared");
  const Shape weights = build.shape(node.float_input(1));
  require_valid(weights.size() == 2, "its weights must be a matrix");
  Shape widths = node.integers("qkv_hidden_sizes", Shape{});
  widths = widths.empty() ? Shape(3, weights[1] / 3) : widths;
  const std::string complaint =
      fmt::format("its weights' {} columns do not split into {}", weights[1], format_shape(widths));
  require_valid(widths.size() == 3, complaint);
  require_valid(!node.has_input(2) || build.shape(node.input(2)) == Shape{weights[1]},
                fmt::format("its bias must have {} values", weights[1]));
  HeadOperands operands{.padding = input_or_omitted(node, 3), .bias = input_or_omitted(node, 5)};
  std::int64_t first = 0;
  for (std::size_t index = 0; index < 3; first += widths[index++]) {
    require_valid(widths[index] > 0 && widths[index] <= weights[1] - first, complaint);
    const TensorId product = multiply_matrices(build, node.float_input(0),
                                               build.slice(node.input(1), 1, first, widths[index]));
    operands.projections[index] =
        node.has_input(2) ? build.binary(Function::add, product,
                                         build.slice(node.input(2), 0, first, widths[index]))
                          : product;
  }
  require_valid(first == weights[1], complaint);
  for (std::int64_t index = 0; index < 2 && node.has_input(4); ++index) {
    const Shape both = build.shape(node.input(4));
    require_valid(both.size() == 5 && both[0] == 2, "its past must have 5 axes, the first of 2");
    operands.past[index] =
        build.reshape(build.slice(node.input(4), 0, index, 1), {both.begin() + 1, both.end()});
  }
  const std::vector<TensorId> results = attend_by_heads(node, operands);
  node.give(results[0]);
  if (node.outputs.size() > 1 && widths[1] == widths[2]) {
    const Shape part = with_rank(build.shape(results[1]), 5);
    node.outputs[1] =
        build.concat({build.reshape(results[1], part), build.reshape(results[2], part)}, 0);
  }
}

}  // namespace

OnnxOperators multi_head_attention_operators() {
  return {
      {"com.microsoft.MultiHeadAttention", 1, 10,
       "mask_filter_value num_heads scale unidirectional",
       "A mask has 1 to 3 axes. The past grows, rather than sharing a buffer with the present. The "
       "scores are not available as an output.",
       import_multi_head_attention},
      {"com.microsoft.Attention", 2, 7,
       "mask_filter_value num_heads qkv_hidden_sizes scale unidirectional",
       "As MultiHeadAttention.", import_projecting_attention},
  };
}

}  // namespace vnpu::compiler
