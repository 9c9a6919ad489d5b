#include "compiler/frontend/decoder/causal_score.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>
#include <span>

#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

/// Masks add anything from -10,000 to minus infinity.
constexpr float kMostHiddenScore = -9000;
/// Of two scores that count as equal, relatively. Models in fp16 round them so much.
constexpr float kScoreTolerance = 0.004F;

bool scores_agree(float a, float b, float scale) {
  return std::abs(a - b) <= kScoreTolerance * scale + 1e-6F;
}

/// Values that differ from one another and from those of other tables, and lie on no line.
Tensor stand_in_for(const Tensor& table) {
  std::seed_seq seed(table.name.begin(), table.name.end());
  std::mt19937 random(seed);
  std::vector<float> values(element_count(table.shape));
  std::ranges::generate(values, [&] { return static_cast<float>(random()) * 0x1p-32F; });
  return constant_from_reals(table.type, table.shape, values);
}

/// As Tracer::value, but an absent table of biases has a stand-in. Recurses as deep as the
/// arithmetic on such a table.
Tensor value_with_stand_ins(Tracer& tracer, TensorId id) {
  Tensor value = tracer.value(id);
  const Node* node = tracer.producer(id);
  if (value.data) {
    return value;
  }
  if (node == nullptr) {
    return is_float(value.type) && value.shape.size() == 2 ? stand_in_for(value) : value;
  }
  std::vector<Tensor> inputs;
  for (const TensorId input : node->inputs) {
    inputs.push_back(value_with_stand_ins(tracer, input));
  }
  if (std::ranges::all_of(inputs, [](const Tensor& input) { return input.data != nullptr; })) {
    value.data = std::make_shared<Bytes>(evaluate(node->operation, inputs, value));
  }
  return value;
}

/// The masks and biases, each as [1 or heads, 1 or queries, 1 or keys].
std::vector<Tensor> score_operands(Tracer& tracer, const AttentionMatch& match) {
  const std::int64_t heads = match.query_shape[1] * match.query_shape[2];
  std::vector<Tensor> operands;
  for (const TensorId id : std::span(match.score.leaves).subspan(1)) {
    const std::string name = tracer.graph().tensors[id].name;
    if (!tracer.is_static(id)) {
      throw InputError(fmt::format("its scores take '{}', which depends on the tokens", name));
    }
    Tensor& operand = operands.emplace_back(value_with_stand_ins(tracer, id));
    if (!operand.data) {
      throw InputError(fmt::format("its mask '{}' is in external data that is absent", name));
    }
    const Shape own = with_rank(operand.shape, std::max<std::size_t>(operand.shape.size(), 2));
    operand.shape = {element_count({own.begin(), own.end() - 2}), own.end()[-2], own.back()};
    if (operand.shape[0] != 1 && operand.shape[0] != heads) {
      throw InputError(fmt::format("its bias '{}' is shared by some heads only", name));
    }
  }
  return operands;
}

/// The scores for one value of the product.
class ScoreTable {
 public:
  ScoreTable(const AttentionMatch& match, std::vector<Tensor> operands, float product)
      : shape_{1, match.query_shape[3], match.keys.shape[3]} {
    for (const Tensor& operand : operands) {
      shape_[0] = std::max(shape_[0], operand.shape[0]);
    }
    operands.insert(operands.begin(), constant_from_reals(DataType::f32, {}, {product}));
    values_ = reals_of(make_constant(
        DataType::f32, shape_, evaluate(Map{match.score.expression}, operands, {.shape = shape_})));
  }

  [[nodiscard]] std::int64_t heads() const { return shape_[0]; }
  [[nodiscard]] std::int64_t queries() const { return shape_[1]; }

  /// The position of the query's own key.
  [[nodiscard]] std::int64_t own_key(std::int64_t query) const {
    return shape_[2] - shape_[1] + query;
  }
  [[nodiscard]] std::span<const float> row(std::int64_t head, std::int64_t query) const {
    return std::span(values_).subspan((head * shape_[1] + query) * shape_[2], shape_[2]);
  }
  [[nodiscard]] std::span<const float> last_row(std::int64_t head) const {
    return row(head, queries() - 1);
  }

 private:
  Shape shape_;
  std::vector<float> values_;
};

bool is_hidden_key(float score, float own_score) { return score - own_score < kMostHiddenScore; }

/// The window and the slopes that the last query shows.
CausalScore read_last_query(const ScoreTable& table) {
  const std::span<const float> first = table.last_row(0);
  const std::int64_t visible = std::ranges::count_if(
      first, [&](float score) { return !is_hidden_key(score, first.back()); });
  CausalScore score{.window = visible == std::ssize(first) ? 0 : visible};
  for (std::int64_t head = 0; head < table.heads() && visible > 1; ++head) {
    const std::span<const float> row = table.last_row(head).last(visible);
    score.slopes.push_back((row.back() - row.front()) / static_cast<float>(visible - 1));
  }
  return score;
}

/// What a key of that age gains over the query's own.
float bias_at(const CausalScore& score, std::int64_t head, std::int64_t age) {
  if (!score.by_age.empty()) {
    return score.by_age[head][age];
  }
  return score.slopes.empty() ? 0 : -score.slopes[head] * static_cast<float>(age);
}

/// Whether `score` has the biases of every query. A softmax does not mind a constant that is added
/// to a whole row. Throws InputError for a mask that it does not have.
bool fits_every_query(const ScoreTable& table, const CausalScore& score) {
  bool fits = true;
  for (std::int64_t head = 0; head < table.heads(); ++head) {
    for (std::int64_t query = 0; query < table.queries(); ++query) {
      const std::span<const float> row = table.row(head, query);
      const float own = row[table.own_key(query)];
      for (std::int64_t key = 0; key < std::ssize(row); ++key) {
        const std::int64_t age = table.own_key(query) - key;
        const bool is_visible = age >= 0 && (score.window == 0 || age < score.window);
        if (is_visible == is_hidden_key(row[key], own)) {
          throw InputError("its mask is neither causal nor a sliding window");
        }
        fits &= !is_visible || scores_agree(row[key] - bias_at(score, head, age), own,
                                            std::abs(own) + std::abs(row[key]));
      }
    }
  }
  return fits;
}

std::vector<std::vector<float>> biases_by_age(const ScoreTable& table, std::int64_t window) {
  std::vector<std::vector<float>> biases(table.heads());
  for (std::int64_t head = 0; head < table.heads(); ++head) {
    const std::span<const float> row = table.last_row(head);
    std::transform(row.rbegin(), window > 0 ? row.rbegin() + window : row.rend(),
                   std::back_inserter(biases[head]),
                   [&](float score) { return score - row.back(); });
  }
  return biases;
}

[[noreturn]] void refuse_bias() {
  throw InputError("its scores have a bias that does not follow from the distance to the key");
}

/// The score of the first head's last query on its own key, as a function of the product.
Expression own_key_score(const AttentionMatch& match, const std::vector<Tensor>& operands) {
  ExpressionBuilder builder;
  std::vector inputs{builder.input(0, DataType::f32)};
  for (const Tensor& operand : operands) {
    const std::int64_t last = operand.shape[1] * operand.shape[2] - 1;
    const bool is_real = is_float(operand.type);
    inputs.push_back(builder
                         .append({.function = Function::constant,
                                  .type = is_real ? DataType::f32 : operand.type,
                                  .integer = is_real ? 0 : integers_of(operand)[last],
                                  .real = is_real ? reals_of(operand)[last] : 0})
                         .as(operand.type));
  }
  return builder.finish(builder.splice(match.score.expression, inputs));
}

/// `function` as gain x, or else as cap tanh(gain x), without any constant that it adds.
Formula scaled_or_capped(const Expression& function, Formula x) {
  constexpr float kFar = 4096;  // so that the constant costs the factor no precision
  const float origin = value_at(function, {0});
  const auto rise = [&](float at) {
    return (value_at(function, {at}) - value_at(function, {-at})) / 2;
  };
  const auto is_like = [&](const auto& model) {
    return std::ranges::all_of(std::array{-kFar, 4.0F, 64.0F}, [&](float at) {
      return scores_agree(value_at(function, {at}), origin + model(at),
                          std::abs(origin) + std::abs(model(at)));
    });
  };
  if (const float gain = rise(kFar) / kFar; is_like([&](float at) { return gain * at; })) {
    return x * gain;
  }
  const float cap = rise(INFINITY);
  const float gain = std::atanh(rise(1) / cap);
  if (!is_like([&](float at) { return cap * std::tanh(gain * at); })) {
    throw InputError("its scores are neither scaled nor softly capped products");
  }
  return compute(Function::tanh, x * gain) * cap;
}

/// Whether every head's own key moves with the product as the first head's does.
bool heads_agree(const ScoreTable& at_zero, const ScoreTable& at_probe) {
  const auto rise = [&](std::int64_t head) {
    return at_probe.last_row(head).back() - at_zero.last_row(head).back();
  };
  for (std::int64_t head = 1; head < at_zero.heads(); ++head) {
    const float scale = std::abs(rise(0)) + std::abs(at_zero.last_row(head).back()) +
                        std::abs(at_zero.last_row(0).back());
    if (!scores_agree(rise(head), rise(0), scale)) {
      return false;
    }
  }
  return true;
}

}  // namespace

CausalScore causal_score(Tracer& tracer, const AttentionMatch& match) {
  constexpr float kProbe = 16;
  const std::vector<Tensor> operands = score_operands(tracer, match);
  const ScoreTable at_zero(match, operands, 0);
  const ScoreTable at_probe(match, operands, kProbe);
  CausalScore score = read_last_query(at_zero);
  bool fits = fits_every_query(at_zero, score);
  if (!fits) {
    score.slopes.clear();
    score.by_age = biases_by_age(at_zero, score.window);
    fits = fits_every_query(at_zero, score);
  }
  if (!fits || !fits_every_query(at_probe, score)) {
    refuse_bias();
  }
  score.are_biases_absent =
      std::ranges::any_of(std::span(match.score.leaves).subspan(1),
                          [&](TensorId id) { return !tracer.value(id).data; });
  if (score.are_biases_absent && score.by_age.empty()) {
    throw InputError("its bias is in external data that is absent");
  }
  if (!heads_agree(at_zero, at_probe)) {
    throw InputError("its heads scale their scores differently");
  }

  ExpressionBuilder builder;
  const Expression unmasked = own_key_score(match, operands);
  const Formula product = builder.input(0, DataType::f32);
  Formula value = match.is_quantised ? builder.splice(unmasked, {product})
                                     : scaled_or_capped(unmasked, product);
  const std::int64_t heads = match.query_shape[1] * match.query_shape[2];
  if (std::ranges::all_of(score.slopes, [](float slope) { return slope == 0; })) {
    score.slopes.clear();
  } else {
    score.slopes.resize(heads, float{score.slopes[0]});
  }
  if (!score.by_age.empty()) {
    score.by_age.resize(heads, std::vector(score.by_age[0]));
  }
  if (!score.slopes.empty() || !score.by_age.empty()) {
    value = value + builder.input(1, DataType::f32);
  }
  score.expression = builder.finish(value);
  return score;
}

void require_same_biases(const CausalScore& score, const CausalScore& shorter, std::int64_t ages) {
  for (std::int64_t head = 0; head < std::ssize(score.by_age); ++head) {
    for (std::int64_t age = 0; age < std::min(ages, std::ssize(score.by_age[head])); ++age) {
      const float bias = bias_at(score, head, age);
      if (!scores_agree(bias_at(shorter, head, age), bias, 1 + std::abs(bias))) {
        refuse_bias();
      }
    }
  }
}

}  // namespace vnpu::compiler
