// Attention is imported in the form that exporters write it out in, which the detectors know.

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "compiler/frontend/onnx/operators/indexing.hpp"
#include "compiler/frontend/onnx/operators/product.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

enum AttentionInput : std::uint8_t {
  attention_queries,
  attention_keys,
  attention_values,
  attention_mask,
  attention_past_keys,
  attention_past_values,
  attention_key_counts,
};

constexpr float kHiddenScore = -std::numeric_limits<float>::infinity();

/// Input `index` as [batch, heads, positions, channels].
TensorId by_head(const OnnxNode& node, std::size_t index, const char* heads_attribute) {
  GraphBuilder& build = node.build;
  const TensorId input = node.float_input(index);
  const Shape shape = build.shape(input);
  if (shape.size() == 4) {
    return input;
  }
  require_valid(shape.size() == 3, fmt::format("input {} must have 3 or 4 axes", index));
  const std::int64_t heads = node.integer(heads_attribute);
  require_valid(
      heads > 0 && shape[2] % heads == 0,
      fmt::format("input {}, {}, does not hold {} heads", index, format_shape(shape), heads));
  return build.transpose(build.reshape(input, {shape[0], shape[1], heads, shape[2] / heads}),
                         {0, 2, 1, 3});
}

/// Back to the rank of input 0.
TensorId like_first_input(const OnnxNode& node, TensorId heads) {
  GraphBuilder& build = node.build;
  const Shape shape = build.shape(heads);
  return build.rank(node.input(0)) == 4 ? heads
                                        : build.reshape(build.transpose(heads, {0, 2, 1, 3}),
                                                        {shape[0], shape[2], shape[1] * shape[3]});
}

TensorId with_past(const OnnxNode& node, AttentionInput current, AttentionInput past) {
  const TensorId latest = by_head(node, current, "kv_num_heads");
  if (!node.has_input(past)) {
    return latest;
  }
  require_valid(node.build.rank(node.input(past)) == 4,
                "its past keys and values must have 4 axes");
  return node.build.concat({node.input(past), latest}, 2);
}

/// Each head of `shared` serves a group of consecutive heads of `own`.
TensorId multiply_heads(GraphBuilder& build, TensorId own, TensorId shared) {
  const Shape a = build.shape(own);
  const Shape b = build.shape(shared);
  require_valid(a[0] == b[0] && b[1] > 0 && a[1] % b[1] == 0,
                fmt::format("{} batches of {} query heads do not fit {} of {} key or value heads",
                            a[0], a[1], b[0], b[1]));
  if (a[1] == b[1]) {
    return multiply_matrices(build, own, shared);
  }
  const TensorId product =
      multiply_matrices(build, build.reshape(own, {a[0], b[1], a[1] / b[1], a[2], a[3]}),
                        build.reshape(shared, {b[0], b[1], 1, b[2], b[3]}));
  return build.reshape(product, {a[0], a[1], a[2], b[3]});
}

/// A mask that is too short hides the remaining keys.
TensorId with_given_mask(const OnnxNode& node, TensorId scores) {
  GraphBuilder& build = node.build;
  const Shape full = build.shape(scores);
  TensorId mask = node.input(attention_mask);
  const bool is_boolean = build.type(mask) == DataType::mask;
  mask = is_boolean ? mask : build.convert(mask, build.type(scores));
  if (Shape shape = build.shape(mask); !shape.empty() && shape.back() < full.back()) {
    shape.back() = full.back();
    const Tensor hidden =
        constant_from_reals(build.type(mask), {}, {is_boolean ? 0 : kHiddenScore});
    mask = build.emit(Slice{Shape(shape.size(), 0), Shape(shape.size(), 1), integers_of(hidden)[0]},
                      {mask}, build.type(mask), shape);
  }
  require_valid(broadcast_shapes(build.shape(mask), full) == full,
                fmt::format("its mask, {}, does not broadcast to the scores, {}",
                            format_shape(build.shape(mask)), format_shape(full)));
  return build.map({scores, mask}, [&](const Formulas& in) {
    return is_boolean ? compute(Function::select, in[1], in[0], in[0].constant(kHiddenScore))
                      : in[0] + in[1];
  });
}

/// Hides the keys that lie too far before or after each query, or in the padding.
TensorId within_window(const OnnxNode& node, TensorId scores) {
  GraphBuilder& build = node.build;
  const Shape shape = build.shape(scores);
  const std::int64_t before = node.integer("left_window_size", -1);
  const std::int64_t right = node.integer("right_window_size", -1);
  require_valid(before >= -1 && right >= -1, "a window's size must be -1 or more");
  const std::int64_t after = node.integer("is_causal", 0) != 0 ? 0 : right;
  const bool has_counts = node.has_input(attention_key_counts);
  if (before < 0 && after < 0 && !has_counts) {
    return scores;
  }
  std::vector operands{scores, positions_along(build, shape[2], 2, 4),
                       positions_along(build, shape[3], 3, 4)};
  if (has_counts) {
    operands.push_back(build.convert(
        build.reshape(node.input(attention_key_counts), {shape[0], 1, 1, 1}), DataType::i32));
  }
  const std::int64_t past =
      node.has_input(attention_past_keys) ? build.shape(node.input(attention_past_keys))[2] : 0;
  const auto reach = [&](std::int64_t size) {
    return static_cast<double>(std::min(size, shape[2] + shape[3]));
  };
  return build.map(operands, [&](const Formulas& in) {
    const Formula key = in[2];
    const Formula query = has_counts ? in[1] + (in[3] - static_cast<double>(shape[2]))
                                     : in[1] + static_cast<double>(past);
    Formula score = in[0];
    const auto keep_if = [&](Formula visible) {
      score = compute(Function::select, visible, score, score.constant(kHiddenScore));
    };
    if (before >= 0) keep_if(compute(Function::less_equal, query - reach(before), key));
    if (after >= 0) keep_if(compute(Function::less_equal, key, query + reach(after)));
    if (has_counts) keep_if(compute(Function::less, key, in[3]));
    return score;
  });
}

void import_attention(OnnxNode& node) {
  GraphBuilder& build = node.build;
  node.note_step_type("softmax_precision");
  const bool has_past = node.has_input(attention_past_keys);
  require_valid(has_past == node.has_input(attention_past_values),
                "past_key and past_value must be given together");
  require_valid(!has_past || !node.has_input(attention_key_counts),
                "nonpad_kv_seqlen cannot be given with past_key");
  const TensorId queries = by_head(node, attention_queries, "q_num_heads");
  const TensorId keys = with_past(node, attention_keys, attention_past_keys);
  const TensorId values = with_past(node, attention_values, attention_past_values);

  const float scale =
      node.real("scale", 1 / std::sqrt(static_cast<float>(build.shape(queries)[3])));
  const TensorId products = multiply_heads(build, queries, build.transpose(keys, {0, 1, 3, 2}));
  const TensorId scaled = build.binary(Function::multiply, build.convert(products, DataType::f32),
                                       build.scalar(DataType::f32, scale));
  const float cap = node.real("softcap", 0);
  const TensorId capped = cap <= 0 ? scaled : build.map({scaled}, [&](const Formulas& in) {
    return compute(Function::tanh, in[0] / in[0].constant(cap)) * cap;
  });
  const bool has_mask = node.has_input(attention_mask);
  const TensorId masked = within_window(node, has_mask ? with_given_mask(node, capped) : capped);
  TensorId weights = softmax_along(build, masked, 3, false);
  if (has_mask || node.has_input(attention_key_counts) ||
      node.integer("left_window_size", -1) >= 0) {
    // A query that sees no key has NaN for its weights, and must give zeros.
    weights = build.map({weights}, [](const Formulas& in) {
      return compute(Function::select, compute(Function::equal, in[0], in[0]), in[0],
                     in[0].constant(0));
    });
  }
  const TensorId mixed = multiply_heads(build, build.convert(weights, build.type(values)), values);

  const std::int64_t mode = node.integer("qk_matmul_output_mode", 0);
  require_valid(mode >= 0 && mode <= 3, "qk_matmul_output_mode must be 0 to 3");
  const DataType type = build.type(queries);
  node.give_all({like_first_input(node, build.convert(mixed, type)), keys, values,
                 build.convert(std::array{scaled, capped, masked, weights}[mode], type)});
}

/// The cosines or sines of input `index`, as [batch, 1, positions, pairs].
TensorId rotation_factors(const OnnxNode& node, std::size_t index, const Shape& halves) {
  GraphBuilder& build = node.build;
  TensorId factors = node.float_input(index);
  if (node.has_input(3)) {
    require_valid(build.rank(factors) == 2, "with position_ids its caches must have 2 axes");
    factors = gather_slices(build, factors, node.input(3), 0);
  }
  const Shape shape = with_rank(build.shape(factors), 3);
  const Shape wanted{halves[0], halves[2], halves[3]};
  require_valid(broadcast_shapes(shape, wanted) == wanted && shape.back() == wanted.back(),
                fmt::format("input {} gives {}, but must give {}", index, format_shape(shape),
                            format_shape(wanted)));
  return build.reshape(factors, {shape[0], 1, shape[1], shape[2]});
}

void import_rotary_embedding(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const TensorId x = by_head(node, 0, "num_heads");
  const Shape shape = build.shape(x);
  const std::int64_t stated = node.integer("rotary_embedding_dim", 0);
  const std::int64_t rotated = stated == 0 ? shape[3] : stated;
  require_valid(rotated > 0 && rotated <= shape[3] && rotated % 2 == 0,
                fmt::format("it cannot rotate {} of a head's {} channels", rotated, shape[3]));
  const std::int64_t pairs = rotated / 2;
  const bool is_interleaved = node.integer("interleaved", 0) != 0;
  const TensorId first = build.slice(x, 3, 0, pairs, is_interleaved ? 2 : 1);
  const TensorId second =
      build.slice(x, 3, is_interleaved ? 1 : pairs, pairs, is_interleaved ? 2 : 1);
  Shape halves = build.shape(first);
  const std::vector operands{first, second, rotation_factors(node, 1, halves),
                             rotation_factors(node, 2, halves)};
  std::vector parts{
      build.map(operands, [](const Formulas& in) { return (in[0] * in[2]) - (in[1] * in[3]); }),
      build.map(operands, [](const Formulas& in) { return (in[0] * in[3]) + (in[1] * in[2]); })};
  if (is_interleaved) {
    halves.push_back(1);
    const TensorId woven =
        build.concat({build.reshape(parts[0], halves), build.reshape(parts[1], halves)}, 4);
    parts = {build.reshape(woven, {shape[0], shape[1], shape[2], rotated})};
  }
  parts.push_back(build.slice(x, 3, rotated, shape[3] - rotated));
  node.give(like_first_input(node, build.concat(parts, 3)));
}

/// Each position of the cache works out which row of the update, if any, lands on it.
void import_tensor_scatter(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const TensorId cache = node.input(0);
  const TensorId update = node.input(1);
  build.require_same_type(cache, update);
  const Shape shape = build.shape(cache);
  const std::int64_t axis = normalise_axis(node.integer("axis", -2), std::ssize(shape));
  Shape widened = build.shape(update);
  require_valid(axis > 0 && widened.size() == shape.size(),
                "its axis must follow the batch, and its update must have the cache's rank");
  const std::int64_t rows = std::exchange(widened[axis], shape[axis]);
  require_valid(widened == shape && rows <= shape[axis], "its update does not fit the cache");
  const std::string mode = node.text("mode", "linear");
  require_valid(mode == "linear" || mode == "circular", "its mode must be linear or circular");

  const TensorId starts =
      node.has_input(2)
          ? build.along_axis(build.reshape(node.number_input(2), {shape[0]}), 0, std::ssize(shape))
          : build.scalar(DataType::i32, 0);
  const TensorId row = build.map(
      {positions_along(build, shape[axis], axis, std::ssize(shape)), starts},
      [&](const Formulas& in) {
        const Formula start = in[1].as(DataType::i32);
        const Formula length = start.constant(static_cast<double>(shape[axis]));
        return mode == "linear"
                   ? in[0] - start
                   : compute(Function::remainder,
                             in[0] + length - compute(Function::remainder, start, length), length);
      });
  node.give(
      build.map({cache, gather_along(build, update, row, axis), row}, [&](const Formulas& in) {
        const Formula unsigned_row = in[2].as(DataType::u32);
        const Formula count = unsigned_row.constant(static_cast<double>(rows));
        return compute(Function::select, compute(Function::less, unsigned_row, count), in[1],
                       in[0]);
      }));
}

}  // namespace

OnnxOperators attention_operators() {
  return {
      {"Attention", 3, 7,
       "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode "
       "right_window_size scale softcap softmax_precision",
       "", import_attention},
      {"RotaryEmbedding", 3, 4, "interleaved num_heads rotary_embedding_dim", "",
       import_rotary_embedding},
      {"TensorScatter", 2, 3, "axis mode", "It copies the whole cache.", import_tensor_scatter},
  };
}

}  // namespace vnpu::compiler
