#include "compiler/analysis/reference/error_injection.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <span>
#include <utility>

#include "compiler/analysis/reference/counterpart.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/host_simd.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

constexpr float kEightBitReach = 128;  // of a value from its zero point, in steps
constexpr float kF32Unit = 0x1p-23F;
constexpr float kSumError = 0x1p-19F;
constexpr double kFunctionError = 0x1p-21;
constexpr double kShortFunctionError = 0x1p-12;  // of those in a node that gives f16
constexpr float kSplineError = 2;                // in steps

bool is_word(DataType type) { return is_narrow_integer(type) && !is_8_bit(type); }

bool is_free_term(const Term& term, Freedom freedom) {
  const bool scales = term.function == Function::multiply || term.function == Function::divide;
  return is_approximated(term.function) ||
         (freedom == Freedom::passes && scales && is_float(term.type));
}

/// Whether the result may differ from the reference's on the same inputs.
bool has_freedom(const Graph& graph, const Node& node, Freedom freedom) {
  const auto is_free = [&](const Expression& expression) {
    return std::ranges::any_of(expression.terms,
                               [&](const Term& term) { return is_free_term(term, freedom); });
  };
  const DataType input = graph.tensors[node.inputs[0]].type;
  if (const auto* map = std::get_if<Map>(&node.operation)) {
    return is_free(map->expression);
  }
  if (const Reduction* reduction = reduction_of(node.operation)) {
    const bool order_matters =
        reduction->reducer < Reducer::minimum && is_float(result_type(reduction->before, input));
    return order_matters || is_free(reduction->before) || is_free(reduction->after);
  }
  if (std::holds_alternative<Append>(node.operation) ||
      std::holds_alternative<Scatter>(node.operation) ||
      std::holds_alternative<Greatest>(node.operation)) {
    return false;
  }
  if (is_product(node.operation)) {
    return is_float(input) ||
           (freedom == Freedom::passes && graph.tensors[node.output].type != DataType::i32);
  }
  return !copies_elements(node.operation);
}

/// How many values a node adds up for each result.
std::int64_t summed_values(const Graph& graph, const Node& node) {
  const Shape& input = graph.tensors[node.inputs[0]].shape;
  if (const auto* softmax = std::get_if<Softmax>(&node.operation)) {
    return input[softmax->axis];
  }
  if (const auto* pool = std::get_if<Pool>(&node.operation)) {
    std::int64_t taps = 1;
    for (std::size_t axis = 0; axis < pool->window.size(); ++axis) {
      taps *= std::min(pool->window[axis].size, input[axis + 2]);
    }
    return taps;
  }
  if (std::holds_alternative<Convolution>(node.operation)) {
    const Shape& weights = graph.tensors[node.inputs[1]].shape;
    return element_count(weights) / weights[0];
  }
  if (std::holds_alternative<Attention>(node.operation)) {
    return input.back() + graph.tensors[node.inputs[1]].shape.end()[-2];
  }
  if (std::holds_alternative<Reduce>(node.operation)) {
    return element_count(input) / element_count(graph.tensors[node.output].shape);
  }
  return is_product(node.operation) ? input.back() : 1;
}

/// Random numbers, whose signs are reversed in odd trials.
class TrialNoise {
 public:
  explicit TrialNoise(int trial)
      : count_(std::mt19937(trial / 2)()), sign_(trial % 2 == 0 ? 1 : -1) {}

  /// Uniform in [-1, 1]. It is a hash of a count, so that a loop over it can be vectorised.
  float next() {
    std::uint32_t bits = count_ += 0x9E3779B9U;
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6BU;
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35U;
    return sign_ * static_cast<float>(static_cast<std::int32_t>(bits ^ (bits >> 16))) * 0x1p-31F;
  }
  float next_sign() { return std::copysign(1.0F, next()); }
  std::size_t next_below(std::size_t limit) {
    return static_cast<std::size_t>((next() * sign_ + 1) / 2 * static_cast<double>(limit)) % limit;
  }

 private:
  std::uint32_t count_;
  float sign_;
};

/// Adds errors of up to `relative` x |value| + `absolute` to the values between two bounds, and
/// keeps them there.
VNPU_FOR_WIDE_VECTORS void add_noise(std::span<float> values, float relative, float absolute,
                                     float lowest, float highest, TrialNoise& source) {
  TrialNoise noise = source;  // a copy can stay in registers
  for (float& value : values) {
    const float spoiled = value + (noise.next() * ((relative * std::fabs(value)) + absolute));
    const float bounded = std::min(std::max(spoiled, lowest), highest);
    value = value > lowest && value < highest ? bounded : value;
  }
  source = noise;
}

/// Writes errors into a graph's operations. An error inside an expression can outgrow its result,
/// as in exp(x) - 1, or move a value across a rounding boundary that nothing outside can see. A
/// value "drifts" if it may be slightly off. One that has been rounded does not: it is right, or a
/// whole step away.
class OperationBiaser {
 public:
  OperationBiaser(Graph& graph, Freedom freedom, TrialNoise& noise)
      : graph_(graph), freedom_(freedom), noise_(noise), drifts_(graph.tensors.size()) {}

  /// Gives, by tensor, whether it drifts.
  std::vector<bool> run() && {
    for (Node& node : graph_.nodes) {
      const Tensor& output = graph_.tensors[node.output];
      elements_ = element_count(output.shape);
      is_short_ = output.type == DataType::f16;
      drifts_[node.output] = bias_node(node) && is_float(output.type);
    }
    return std::move(drifts_);
  }

 private:
  bool bias_node(Node& node) {
    std::vector<bool> inputs;
    for (const TensorId id : node.inputs) {
      inputs.push_back(drifts_[id]);
    }
    const bool is_free = has_freedom(graph_, node, freedom_);
    if (auto* map = std::get_if<Map>(&node.operation)) {
      return bias(map->expression, inputs);
    }
    if (Reduction* reduction = reduction_of(node.operation)) {
      is_short_ = false;
      const bool drifts = bias(reduction->before, inputs) || is_free;
      if (reduction->reducer <= Reducer::mean) {
        bias_summands(reduction->before, graph_.tensors[node.inputs[0]].type);
      }
      return bias(reduction->after, {drifts}, drifts ? kSumError : 0);
    }
    if (auto* softmax = std::get_if<Softmax>(&node.operation)) {
      const double error = std::exchange(is_short_, false) ? kShortFunctionError : kSumError;
      bias(softmax->before, inputs);
      return bias(softmax->after, {true}, error);
    }
    if (auto* attention = std::get_if<Attention>(&node.operation)) {
      is_short_ = false;
      bias(attention->score, std::vector(inputs.size(), true));
      bias(attention->weight, {true}, kSumError);
    } else if (auto* recurrent = std::get_if<Recurrent>(&node.operation)) {
      bias_steps(*recurrent);
    } else if (ProductStage* stage = stage_of(node.operation); stage != nullptr && is_free) {
      bias_stage(*stage);
    }
    return is_free || std::ranges::count(inputs, true) > 0;
  }

  /// Moves them all one way, since the error of a sum follows their size even where they cancel.
  void bias_summands(Expression& before, DataType input) {
    if (result_type(before, input) == DataType::f32) {
      ExpressionBuilder builder;
      const Formula value = builder.splice(before, {builder.input(0, input)});
      const double error = noise_.next_sign() * 2 * kF32Unit;
      const Formula is_negative = compute(Function::less, value, value.constant(0));
      const Formula shrunk = value * (1 - error);
      before = builder.finish(compute(Function::select, is_negative, shrunk, value * (1 + error)));
    }
  }

  /// A pass rounds a float bias to the step of integer sums.
  void bias_stage(ProductStage& stage) {
    for (float& scale : stage.scale) {
      scale *= 1 + (noise_.next_sign() * kSumError);
    }
    for (std::int32_t& bias : stage.integer_bias) {
      const bool has_room = bias > INT32_MIN && bias < INT32_MAX;
      bias += has_room ? static_cast<std::int32_t>(noise_.next_sign()) : 0;
    }
  }

  /// Errors inside a step, which later steps may enlarge.
  void bias_steps(Recurrent& recurrent) {
    for (StepUpdate& update : recurrent.updates) {
      if (auto* map = std::get_if<Map>(&update.operation)) {
        bias(map->expression, std::vector(update.operands.size(), false));
      } else {
        bias_stage(std::get<MatrixProduct>(update.operation).stage);
      }
    }
  }

  Formula scaled(Formula value, double error) { return value * (1 + (noise_.next_sign() * error)); }

  /// A sigmoid ends in a division.
  [[nodiscard]] double own_error(const Term& term, bool approximates) const {
    const bool has_short_form = term.function == Function::erf || term.function == Function::tanh ||
                                (term.function == Function::divide && is_float(term.type));
    if (is_short_ && approximates && has_short_form) {
      return kShortFunctionError;
    }
    return is_approximated(term.function) ? kFunctionError : 0;
  }

  /// Moves what `term` is about to round or compare. To nearest, it moves as large a share of the
  /// elements as ErrorInjector does of stored integers.
  Formula nudged(const Term& term, Formula operand) {
    if (term.function != Function::round) {
      return scaled(operand, kFunctionError);
    }
    const double steps = std::min(0.49, (1.0 / 128) + (4 / static_cast<double>(elements_)));
    return operand + (noise_.next_sign() * steps);
  }

  /// `input_error` is the relative error of the inputs. Gives whether the value drifts.
  bool bias(Expression& expression, const std::vector<bool>& inputs, double input_error = 0) {
    if (expression.terms.empty()) {
      return inputs[0];
    }
    const bool approximates = approximated_terms(expression) > 0;
    ExpressionBuilder builder;
    std::vector<Formula> copies;
    std::vector<bool> drifts;
    for (Term term : expression.terms) {
      const bool is_input = term.function == Function::input;
      bool has_drifted = is_input && inputs[term.integer];
      for (int& operand : term.operands) {
        has_drifted |= operand >= 0 && drifts[operand];
        operand = operand < 0 ? operand : copies[operand].index;
      }
      const bool is_step =
          (term.function >= Function::round && term.function <= Function::ceiling) ||
          !is_float(term.type);
      const Formula first{&builder, term.operands[0]};
      if (has_drifted && !is_input && first.type() == DataType::f32 &&
          (is_step || term.function == Function::convert)) {
        term.operands[0] = nudged(term, first).index;
      }
      const double error = is_input ? input_error : own_error(term, approximates);
      copies.push_back(builder.append(term));
      if (error > 0 && term.type == DataType::f32) {
        copies.back() = scaled(copies.back(), error);
      }
      drifts.push_back(!is_step && (has_drifted || is_free_term(term, freedom_)));
    }
    expression = builder.finish(copies.back());
    return drifts.back();
  }

  Graph& graph_;
  Freedom freedom_;
  TrialNoise& noise_;
  std::vector<bool> drifts_;   // by tensor
  std::int64_t elements_ = 1;  // of the present node's result
  bool is_short_ = false;      // whether it may use the short forms of functions
};

/// Spoils the stored results of inexact nodes.
class ErrorInjector {
 public:
  /// `drifts` is by tensor.
  ErrorInjector(const Graph& graph, const std::vector<Bytes>& inputs, Freedom freedom,
                std::vector<bool> drifts, TrialNoise& noise)
      : graph_(graph),
        freedom_(freedom),
        inexact_(find_inexact_tensors(graph, freedom)),
        drifts_(std::move(drifts)),
        follows_words_(graph.tensors.size()),
        noise_(noise) {
    for (const Node& node : graph.nodes) {
      if (is_small_float_product(node)) {
        operand_sizes_.insert({{node.inputs[0], 0}, {node.inputs[1], 0}});
      }
    }
    for (const auto& [id, size] : operand_sizes_) {
      if (graph.tensors[id].data) {
        note_size(id, *graph.tensors[id].data);
      }
    }
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      note_size(graph.inputs[index], inputs[index]);
    }
  }

  void spoil(const Node& node, Bytes& bytes) {
    note_size(node.output, bytes);
    const Tensor& tensor = graph_.tensors[node.output];
    const bool is_free = has_freedom(graph_, node, freedom_);
    const bool may_be_spline = follows_words(node) && freedom_ == Freedom::passes;
    const bool is_spoiled = is_float(tensor.type)
                                ? is_free && drifts_[node.output]
                                : is_narrow_integer(tensor.type) && inexact_[node.output] &&
                                      !copies_elements(node.operation);
    if (!is_spoiled) {
      return;
    }
    std::vector<float> values(element_count(tensor.shape));
    load_reals(tensor.type, bytes.data(), values);
    if (const auto* attention = std::get_if<Attention>(&node.operation)) {
      spoil_attention(node, *attention, values);
    } else if (is_float(tensor.type)) {
      spoil_reals(node, values);
    } else if (may_be_spline) {
      std::ranges::for_each(
          values, [&](float& value) { value += std::rint(noise_.next() * kSplineError); });
    } else {
      spoil_integers(values);
    }
    store_reals(tensor.type, values, bytes.data());
  }

 private:
  /// It has so few results that all of them may have cancelled.
  [[nodiscard]] bool is_small_float_product(const Node& node) const {
    constexpr std::int64_t kFewResults = 16;
    return is_product(node.operation) && is_float(graph_.tensors[node.inputs[1]].type) &&
           element_count(graph_.tensors[node.output].shape) <= kFewResults;
  }

  void note_size(TensorId id, const Bytes& bytes) {
    if (const auto found = operand_sizes_.find(id); found != operand_sizes_.end()) {
      found->second = typical_size(values_in(graph_.tensors[id], bytes));
    }
  }

  /// Whether the node ends a chain of Maps from a tensor of 16-bit integers.
  bool follows_words(const Node& node) {
    const bool follows = std::holds_alternative<Map>(node.operation) &&
                         std::ranges::any_of(node.inputs, [&](TensorId id) {
                           const Tensor& input = graph_.tensors[id];
                           return follows_words_[id] || (is_word(input.type) && !input.is_constant);
                         });
    follows_words_[node.output] = follows && is_float(graph_.tensors[node.output].type);
    return follows;
  }

  void spoil_reals(const Node& node, std::vector<float>& values) {
    // The roundings of a sum add up like a random walk, and cancellation leaves them in place
    // where the result is small: hence a share of the tensor's typical size.
    const auto count = static_cast<float>(summed_values(graph_, node));
    float arithmetic = kF32Unit * (16 + (2 * std::sqrt(count)));
    if (std::holds_alternative<Attention>(node.operation)) {  // it rounds its weights too
      arithmetic = 2 * arithmetic + last_place(graph_.tensors[node.inputs[2]].type) / 2;
    }
    float typical = typical_size(values);
    if (is_small_float_product(node)) {
      const float term = operand_sizes_[node.inputs[0]] * operand_sizes_[node.inputs[1]];
      const float scale = std::fabs(stage_of(node.operation)->scale[0]);
      typical = std::max(typical, term * std::sqrt(count) * scale);
    }
    const DataType type = graph_.tensors[node.output].type;
    const float rounding = last_place(type);
    const float subnormal = type == DataType::f16 ? 0x1p-24F : 0;
    const float largest = type == DataType::f32 ? FLT_MAX : largest_finite(type);
    const ProductStage* stage = stage_of(node.operation);
    add_noise(values, rounding + arithmetic, subnormal + (arithmetic * typical),
              stage != nullptr ? std::max(stage->lowest, -largest) : -largest,
              stage != nullptr ? std::min(stage->highest, largest) : largest, noise_);
  }

  /// Integer results are spoiled in units of their step, around their zero point.
  void spoil_attention(const Node& node, const Attention& attention, std::vector<float>& values) {
    const auto zero = static_cast<float>(attention.second.output_zero);
    std::ranges::for_each(values, [&](float& value) { value -= zero; });
    spoil_reals(node, values);
    const DataType operand = graph_.tensors[node.inputs[2]].type;
    if (is_8_bit(operand)) {
      // A weight near a rounding boundary moves by a step, and its row by one key's values.
      const float reach = kEightBitReach * attention.second.scale;
      const auto row = static_cast<std::size_t>(graph_.tensors[node.output].shape.back());
      const std::size_t first = noise_.next_below(values.size() / row) * row;
      std::ranges::for_each(std::span(values).subspan(first, row),
                            [&](float& value) { value += noise_.next() * reach; });
    }
    const bool is_integer = !is_float(graph_.tensors[node.output].type);
    for (float& value : values) {
      value = is_integer ? std::rint(value) + zero : value;
    }
    if (is_integer) {
      spoil_integers(values);
    }
  }

  /// Any error at all moves a value that lies near a rounding boundary by a whole step.
  void spoil_integers(std::vector<float>& values) {
    for (std::size_t left = 4 + (values.size() / 64); left > 0; --left) {
      values[noise_.next_below(values.size())] += noise_.next_sign();
    }
  }

  const Graph& graph_;
  Freedom freedom_;
  std::vector<bool> inexact_;  // by tensor, as are the next two
  std::vector<bool> drifts_;
  std::vector<bool> follows_words_;
  std::map<TensorId, float> operand_sizes_;  // of small products
  TrialNoise& noise_;
};

}  // namespace

std::vector<bool> find_inexact_tensors(const Graph& graph, Freedom freedom) {
  std::vector<bool> inexact(graph.tensors.size());
  for (const Node& node : graph.nodes) {
    inexact[node.output] =
        has_freedom(graph, node, freedom) ||
        std::ranges::any_of(node.inputs, [&](TensorId id) { return inexact[id]; });
  }
  return inexact;
}

std::vector<Bytes> run_with_errors(const Graph& graph, const std::vector<Bytes>& inputs,
                                   Freedom freedom, int trial, const NodeObserver& observer) {
  TrialNoise noise(trial);
  Graph biased = graph;
  ErrorInjector injector(graph, inputs, freedom, OperationBiaser(biased, freedom, noise).run(),
                         noise);
  return run_reference(biased, inputs, [&](const Node& node, Bytes& bytes) {
    const Node& original = graph.nodes[&node - biased.nodes.data()];
    injector.spoil(original, bytes);
    if (observer) {
      observer(original, bytes);
    }
  });
}

VNPU_FOR_WIDE_VECTORS float typical_size(const std::vector<float>& values) {
  constexpr float kMask = -1e4;
  constexpr std::size_t kLanes = 16;
  std::array<double, kLanes> totals{};
  for (std::size_t first = 0; first < values.size(); first += kLanes) {
    for (std::size_t lane = 0; lane < std::min(kLanes, values.size() - first); ++lane) {
      const float value = values[first + lane];
      const double counted = value > kMask && value < INFINITY ? value : 0;
      totals[lane] += counted * counted;
    }
  }
  const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
  return static_cast<float>(std::sqrt(total / static_cast<double>(values.size())));
}

float last_place(DataType type) {
  if (type == DataType::f16) return 0x1p-10F;
  if (type == DataType::bf16) return 0x1p-7F;
  return type == DataType::f32 ? kF32Unit : 0;
}

}  // namespace vnpu::compiler
