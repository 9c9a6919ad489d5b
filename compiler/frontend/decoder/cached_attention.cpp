#include "compiler/frontend/decoder/cached_attention.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/frontend/decoder/causal_score.hpp"
#include "compiler/frontend/decoder/cross_cache.hpp"
#include "compiler/frontend/decoder/quantised_cache.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/passes/patterns/kv_cache.hpp"
#include "compiler/passes/patterns/quantised_attention.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

class CacheBuilder {
 public:
  CacheBuilder(Graph& graph, const CacheSetting& setting)
      : graph_(graph),
        setting_(setting),
        tracer_(graph),
        shorter_(setting.shorter),
        splicer_(graph) {}

  std::vector<TensorId> run() && {
    const std::vector<bool> is_resident = follows_only(graph_, setting_.resident);
    for (const AttentionMatch& match : find_attention(tracer_)) {
      if (is_resident[match.keys.source]) {
        continue;
      }
      with_context(
          fmt::format("the attention at node '{}' cannot use a cache", match.softmax->name),
          [&] { replace(match); });
    }
    if (drops_roundings_) {
      graph_.narrowings.emplace_back(
          "Quantised attentions with a cache saturate their scores as the model does, but do not "
          "round scores or weights to 16-bit steps.");
    }
    std::move(splicer_).apply();
    return std::move(caches_);
  }

 private:
  /// Completes the match's operation, but for its cache.
  void take_score(AttentionMatch& match, const Expression& score) {
    match.operation = {.score = score};
    if (!match.is_quantised) {
      return;
    }
    match.score.leaves.assign(2, TensorId{match.score.leaves[0]});  // no mask is left to look into
    drops_roundings_ |= absorb_quantisation(tracer_, setting_.precision, match);
    if (!match.obstacle.empty()) {
      throw InputError(match.obstacle);
    }
  }

  void replace(AttentionMatch match) {
    if (!match.obstacle.empty()) {
      throw InputError(match.obstacle);
    }
    const CausalScore score = causal_score(tracer_, match);
    take_score(match, score.expression);
    match.operation.is_cached = true;
    match.operation.window = score.window;
    splicer_.begin_replacing(match.result, match.softmax->name);
    std::vector inputs{cache_of(match.keys, "keys"), cache_of(match.values, "values")};
    if (!score.slopes.empty()) {
      inputs.push_back(linear_bias(match, score.slopes));
    } else if (!score.by_age.empty()) {
      check_against_shorter(match, score);
      inputs.push_back(relative_bias(match, score));
    }
    add_attention(splicer_, graph_.tensors[match.result].type, match, match.operation, inputs);
    graph_.patterns.push_back(match.pattern());
    graph_.patterns.push_back(
        {"KV cache", find_cache(tracer_, match.keys)->concat->name,
         fmt::format("{} tokens of {}, appended in place{}{}{}", match.keys.shape[3],
                     name_of(graph_.tensors[inputs[0]].type),
                     score.window > 0 ? fmt::format("; the last {} are read", score.window) : "",
                     score.slopes.empty() ? "" : "; with linear biases (ALiBi)",
                     score.by_age.empty() ? "" : "; with relative position biases")});
  }

  /// Layers may share one.
  TensorId cache_of(const HeadLayout& layout, const char* what) {
    if (const auto known = by_source_.find(layout.source); known != by_source_.end()) {
      return known->second;
    }
    const std::optional<CacheMatch> found = find_cache(tracer_, layout);
    if (!found) {
      throw InputError(
          fmt::format("its {} are not those of a past input with new ones after", what));
    }
    const TensorId rows =
        with_head_axes(splicer_, graph_.tensors[found->rows], found->rows, layout);
    const TensorId cache = splicer_.add(
        Append{}, {rows}, cache_type(graph_.tensors[rows].type, setting_.precision), layout.shape);
    splicer_.credit(found->concat->onnx_nodes);
    graph_.tensors[cache].name = fmt::format("cache.{}.{}", caches_.size() / 2, what);
    return by_source_[layout.source] = caches_.emplace_back(cache);
  }

  TensorId linear_bias(const AttentionMatch& match, const std::vector<float>& slopes) {
    const Shape shape{1, match.query_shape[1], match.query_shape[2], 1, match.keys.shape[3]};
    std::vector<float> values;
    for (const float slope : slopes) {
      for (std::int64_t key = 0; key < shape.back(); ++key) {
        values.push_back(slope * static_cast<float>(key));
      }
    }
    Tensor bias = constant_from_reals(DataType::f32, shape, values);
    bias.name = match.softmax->name + "/bias";
    return add_tensor(graph_, std::move(bias));
  }

  void check_against_shorter(const AttentionMatch& match, const CausalScore& score) {
    if (shorter_matches_.empty()) {
      shorter_matches_ = find_attention(shorter_);
    }
    const auto twin =
        std::ranges::find(shorter_matches_, match.softmax->name,
                          [](const AttentionMatch& each) { return each.softmax->name; });
    if (twin == shorter_matches_.end()) {
      throw InputError("it is not found again with a shorter past");
    }
    require_same_biases(score, causal_score(shorter_, *twin), twin->keys.shape[3]);
  }

  /// Each job looks the biases up by age, once for all the layers that have the same.
  TensorId relative_bias(const AttentionMatch& match, const CausalScore& score) {
    const std::vector<std::vector<float>>& by_age = score.by_age;
    const Shape shape{1, match.query_shape[1], match.query_shape[2], match.query_shape[3],
                      match.keys.shape[3]};
    if (const auto known = biases_.find({shape, by_age}); known != biases_.end()) {
      return known->second;
    }
    // Gather clamps its indices, so the table ends where the biases stop changing.
    std::int64_t ages = std::ssize(by_age[0]);
    while (ages > 2 && std::ranges::all_of(by_age, [&](const std::vector<float>& row) {
             return row[ages - 1] == row[ages - 2];
           })) {
      --ages;
    }
    std::vector<float> values;
    for (const std::vector<float>& row : by_age) {
      values.insert(values.end(), row.begin(), row.begin() + ages);
    }
    Tensor table = constant_from_reals(DataType::f32, {1, shape[1], shape[2], 1, ages}, values);
    table.name = match.softmax->name + "/biases";
    if (score.are_biases_absent) {
      table.data.reset();
      table.is_external = true;
    }
    const TensorId indices = key_ages(shape[3], shape[4]);
    const TensorId bias = splicer_.add(Gather{4}, {add_tensor(graph_, std::move(table)), indices},
                                       DataType::f32, shape);
    graph_.tensors[bias].stays_wide = true;
    return biases_[{shape, by_age}] = bias;
  }

  TensorId key_ages(std::int64_t queries, std::int64_t keys) {
    const auto counting = [&](const Shape& shape) {
      std::vector<std::int64_t> values(element_count(shape));
      std::iota(values.begin(), values.end(), 0);
      Tensor constant = constant_from_integers(DataType::i32, shape, values);
      constant.name = fmt::format("counting:{}", graph_.tensors.size());
      return add_tensor(graph_, std::move(constant));
    };
    ExpressionBuilder builder;
    const Formula position = builder.input(0, DataType::i32);
    const Formula query = position + builder.input(1, DataType::i32);
    return splicer_.add(Map{builder.finish(query - builder.input(2, DataType::i32))},
                        {setting_.position, counting({queries, 1}), counting({keys})},
                        DataType::i32, {1, 1, 1, queries, keys});
  }

  Graph& graph_;
  const CacheSetting& setting_;
  Tracer tracer_;
  Tracer shorter_;
  std::vector<AttentionMatch> shorter_matches_;
  std::map<std::pair<Shape, std::vector<std::vector<float>>>, TensorId> biases_;
  Splicer splicer_;
  std::map<TensorId, TensorId> by_source_;
  std::vector<TensorId> caches_;
  bool drops_roundings_ = false;
};

}  // namespace

std::vector<TensorId> cache_attention(Graph& graph, const CacheSetting& setting) {
  quantise_before_caching(graph);
  return CacheBuilder(graph, setting).run();
}

}  // namespace vnpu::compiler
