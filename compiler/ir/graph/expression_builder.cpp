#include "compiler/ir/graph/expression_builder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vnpu::compiler {

const Term& Formula::term() const { return builder->terms_[index]; }

Formula Formula::as(DataType target) const {
  return type() == target ? *this : builder->append({Function::convert, target, {index, -1, -1}});
}

Formula Formula::widened() const { return is_float(type()) ? as(DataType::f32) : *this; }

Formula Formula::constant(double value) const {
  Term result{Function::constant, type()};
  if (is_float(result.type)) {
    result.real = static_cast<float>(value);
  } else if (!std::isnan(value)) {
    result.integer =
        value >= 0x1p63 ? INT64_MAX : static_cast<std::int64_t>(std::max(value, -0x1p63));
  }
  return builder->append(result);
}

Formula ExpressionBuilder::input(int number, DataType type) {
  for (std::size_t index = 0; index < terms_.size(); ++index) {
    if (terms_[index].function == Function::input && terms_[index].integer == number) {
      return {this, static_cast<int>(index)};
    }
  }
  return append({.function = Function::input, .type = type, .integer = number});
}

Formula ExpressionBuilder::append(Term term) {
  terms_.push_back(std::move(term));
  return {this, static_cast<int>(terms_.size()) - 1};
}

Formula ExpressionBuilder::splice(const Expression& expression,
                                  const std::vector<Formula>& inputs) {
  std::vector<Formula> copies;
  for (Term term : expression.terms) {
    for (int& operand : term.operands) {
      operand = operand < 0 ? operand : copies[operand].index;
    }
    copies.push_back(term.function == Function::input ? inputs.at(term.integer) : append(term));
  }
  return copies.empty() ? inputs.at(0) : copies.back();
}

Expression ExpressionBuilder::finish(Formula result) const {
  std::vector<bool> needed(result.index + 1);
  needed.back() = true;
  for (int index = result.index; index >= 0; --index) {
    for (const int operand : terms_[index].operands) {
      if (needed[index] && operand >= 0) {
        needed[operand] = true;
      }
    }
  }
  Expression expression;
  std::vector<int> renumbered(needed.size());
  for (int index = 0; index <= result.index; ++index) {
    if (needed[index]) {
      renumbered[index] = static_cast<int>(expression.terms.size());
      for (int& operand : expression.terms.emplace_back(terms_[index]).operands) {
        operand = operand < 0 ? operand : renumbered[operand];
      }
    }
  }
  return expression;
}

Formula compute(Function function, Formula a, Formula b, Formula c) {
  const bool compares =
      function == Function::less || function == Function::less_equal || function == Function::equal;
  const DataType type = (function == Function::select ? b : a).type();
  return a.builder->append(
      {function, compares ? DataType::mask : type, {a.index, b.index, c.index}});
}

Formula clamp_between(Formula value, double lowest, double highest) {
  const Formula raised = compute(Function::maximum, value, value.constant(lowest));
  return compute(Function::minimum, raised, value.constant(highest));
}

Formula ordinal_of(Formula value) {
  if (is_float(value.type())) {
    return value.builder->append(
        {Function::ordinal, DataType::i32, {value.widened().index, -1, -1}});
  }
  const Formula wide = value.as(DataType::i32);
  return value.type() == DataType::u32 ? compute(Function::bit_xor, wide, wide.constant(INT32_MIN))
                                       : wide;
}

Expression conversion(DataType from, DataType to) {
  ExpressionBuilder builder;
  return from == to ? Expression{} : builder.finish(builder.input(0, from).as(to));
}

Expression binary_expression(Function function, DataType type) {
  ExpressionBuilder builder;
  const Formula left = builder.input(0, type).widened();
  const Formula right = builder.input(1, type).widened();
  return builder.finish(compute(function, left, right).as(type));
}

Expression with_reciprocals(const Expression& expression) {
  ExpressionBuilder builder;
  std::vector<Formula> copies;
  for (Term term : expression.terms) {
    for (int& operand : term.operands) {
      operand = operand < 0 ? operand : copies[operand].index;
    }
    if (term.function == Function::divide && is_float(term.type)) {
      const Term& divisor = Formula{&builder, term.operands[1]}.term();
      if (divisor.function == Function::constant && std::isnormal(1 / divisor.real)) {
        term.function = Function::multiply;
        term.operands[1] =
            builder.append({.function = Function::constant, .real = 1 / divisor.real}).index;
      }
    }
    copies.push_back(builder.append(term));
  }
  return copies.empty() ? expression : builder.finish(copies.back());
}

Expression compose(const Expression& outer, const Expression& inner, DataType input) {
  if (outer.terms.empty()) {
    return inner;
  }
  ExpressionBuilder builder;
  return builder.finish(builder.splice(outer, {builder.splice(inner, {builder.input(0, input)})}));
}

}  // namespace vnpu::compiler
