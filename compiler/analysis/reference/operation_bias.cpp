#include "compiler/analysis/reference/operation_bias.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "compiler/analysis/reference/stored_values.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

constexpr float kSumError = 0x1p-19F;
constexpr double kFunctionError = 0x1p-21;
constexpr double kShortFunctionError = 0x1p-12;  // of those in a node that gives f16

class OperationBiaser {
 public:
  OperationBiaser(Graph& graph, Freedom freedom, TrialNoise& noise)
      : graph_(graph), freedom_(freedom), noise_(noise), drifts_(graph.tensors.size()) {}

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

}  // namespace

std::vector<bool> bias_operations(Graph& graph, Freedom freedom, TrialNoise& noise) {
  return OperationBiaser(graph, freedom, noise).run();
}

}  // namespace vnpu::compiler
