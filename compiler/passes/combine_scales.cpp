// Between 16-bit tensors, most of an expression undoes and applies scales and zero points, and the
// division of each QuantizeLinear costs more than all the rest. Multiplied out, the same value is
// one multiply-add for each operand. Every rounding to an integer and every saturation stays.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/passes/passes.hpp"

namespace vnpu::compiler {
namespace {

/// A larger offset, in steps of the result, would leave f32 too few bits for what it cancels.
constexpr double kLargestOffset = 0x1p20;

class ScaleCombiner {
 public:
  explicit ScaleCombiner(const Expression& expression)
      : terms_(expression.terms), uses_(terms_.size()) {
    for (const Term& term : terms_) {
      for (const int operand : term.operands) {
        if (operand >= 0) {
          ++uses_[operand];
        }
      }
    }
  }

  /// Nothing if the expression does not quantise to 16 bits.
  std::optional<Expression> run() && {
    bool has_changed = false;
    for (Term term : terms_) {
      if (const std::optional<Formula> steps = combined_steps(term)) {
        copies_.push_back(compute(Function::round, *steps).as(term.type));
        has_changed = true;
        continue;
      }
      for (int& operand : term.operands) {
        operand = operand < 0 ? operand : copies_[operand].index;
      }
      copies_.push_back(builder_.append(std::move(term)));
    }
    return has_changed ? std::optional(builder_.finish(copies_.back())) : std::nullopt;
  }

 private:
  /// A factor or an offset that is absent needs no operation; one that happens to be 1 or 0 does.
  using Number = std::optional<double>;

  struct Sum {
    std::vector<std::pair<int, Number>> parts;  // terms with their factors
    Number offset;
  };

  [[nodiscard]] Number constant_at(int index) const {
    return index >= 0 && terms_[index].function == Function::constant ? Number(terms_[index].real)
                                                                      : std::nullopt;
  }

  /// What to round, if `term` is the end of a QuantizeLinear: round(x / scale) + zero, in 16 bits.
  std::optional<Formula> combined_steps(const Term& term) {
    if (term.function != Function::convert || !is_16_bit_integer(term.type)) {
      return std::nullopt;
    }
    const Term& sum = terms_[term.operands[0]];
    if (sum.function != Function::add || terms_[sum.operands[0]].function != Function::round) {
      return std::nullopt;
    }
    const Number zero = constant_at(sum.operands[1]);
    if (!zero || *zero != std::rint(*zero)) {
      return std::nullopt;
    }
    is_safe_ = true;
    const Formula steps = scaled(terms_[sum.operands[0]].operands[0], std::nullopt, zero);
    return is_safe_ ? std::optional(steps) : std::nullopt;
  }

  void collect(int index, Number factor, Sum& sum) const {
    const auto [a, b, unused] = terms_[index].operands;
    const Function function = uses_[index] == 1 ? terms_[index].function : Function::input;
    const double gain = factor.value_or(1);
    const Number left = constant_at(a);
    const Number right = constant_at(b);
    if (const Number value = constant_at(index)) {
      sum.offset = sum.offset.value_or(0) + (gain * *value);
    } else if (function == Function::add || function == Function::subtract) {
      collect(a, factor, sum);
      collect(b, function == Function::add ? factor : -gain, sum);
    } else if (function == Function::multiply && right) {
      collect(a, gain * *right, sum);
    } else if (function == Function::multiply && left) {
      collect(b, gain * *left, sum);
    } else if (function == Function::divide && right) {
      collect(a, gain / *right, sum);
    } else {
      sum.parts.emplace_back(index, factor);
    }
  }

  Formula real(double value) {
    is_safe_ = is_safe_ && std::isfinite(static_cast<float>(value));
    return builder_.append({.function = Function::constant, .real = static_cast<float>(value)});
  }

  /// term x factor + offset. Each product directly precedes its sum, so the two become one step.
  Formula scaled(int index, Number factor, Number offset) {
    Sum sum{.offset = offset};
    collect(index, factor, sum);
    std::optional<Formula> total;
    if (sum.offset) {
      is_safe_ = is_safe_ && (!offset || std::fabs(*sum.offset) <= kLargestOffset);
      total = real(*sum.offset);
    }
    for (const auto& [part, gain] : sum.parts) {
      const Term& term = terms_[part];
      Formula value = copies_[part];
      if (term.function == Function::multiply && uses_[part] == 1) {
        const Formula left = scaled(term.operands[0], gain, std::nullopt);
        value = left * scaled(term.operands[1], std::nullopt, std::nullopt);
      } else if (gain) {
        value = value * real(*gain);
      }
      total = total ? value + *total : value;
    }
    return total.value();
  }

  const std::vector<Term>& terms_;
  std::vector<int> uses_;
  ExpressionBuilder builder_;
  std::vector<Formula> copies_;  // by term
  bool is_safe_ = true;
};

/// A model's first QuantizeLinear, on its own, stays exact.
bool only_quantises_an_input(const Graph& graph, const Node& node, const Expression& expression) {
  constexpr std::size_t kQuantiserTerms = 7;
  return expression.terms.size() <= kQuantiserTerms &&
         std::ranges::find(graph.inputs, node.inputs[0]) != graph.inputs.end();
}

/// Returns whether any changed.
bool combine_in_all_nodes(Graph& graph) {
  bool has_changed = false;
  for (Node& node : graph.nodes) {
    std::vector<Expression*> expressions;
    if (auto* map = std::get_if<Map>(&node.operation)) {
      expressions.assign(only_quantises_an_input(graph, node, map->expression) ? 0 : 1,
                         &map->expression);
    } else if (Reduction* reduction = reduction_of(node.operation)) {
      expressions = {&reduction->before, &reduction->after};
    } else if (auto* softmax = std::get_if<Softmax>(&node.operation)) {
      expressions = {&softmax->before, &softmax->after};
    } else if (auto* attention = std::get_if<Attention>(&node.operation)) {
      expressions = {&attention->score};
    }
    for (Expression* expression : expressions) {
      if (std::optional<Expression> shorter = ScaleCombiner(*expression).run()) {
        *expression = std::move(*shorter);
        has_changed = true;
      }
    }
  }
  return has_changed;
}

}  // namespace

void combine_scales(Graph& graph, Precision precision, Optimisations optimisations) {
  if (precision != Precision::fp32 && combine_in_all_nodes(graph)) {
    fuse_maps(graph, optimisations);  // shorter expressions may now fit one program
  }
}

}  // namespace vnpu::compiler
