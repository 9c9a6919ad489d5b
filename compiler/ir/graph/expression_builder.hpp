#pragma once

#include <cstdint>
#include <vector>

#include "compiler/ir/graph/expression.hpp"

// Builds elementwise expressions with ordinary C++ operators.

namespace vnpu::compiler {

class ExpressionBuilder;

/// A term of an expression that is being built.
struct Formula {
  ExpressionBuilder* builder = nullptr;
  int index = -1;

  [[nodiscard]] const Term& term() const;
  [[nodiscard]] DataType type() const { return term().type; }
  /// Converts the value, unless it already has that type.
  [[nodiscard]] Formula as(DataType target) const;
  /// Converts a float to f32, the type in which floats are computed. Other types are unchanged.
  [[nodiscard]] Formula widened() const;
  /// A constant of the same type.
  [[nodiscard]] Formula constant(double value) const;
};

/// The builder never merges equal terms, so an expression's structure does not depend on the values
/// of its constants.
class ExpressionBuilder {
 public:
  Formula input(int number, DataType type);
  Formula append(Term term);
  /// Copies in `expression`, with `inputs` in place of its own.
  Formula splice(const Expression& expression, const std::vector<Formula>& inputs);
  /// The expression for `result`, with only the terms that it needs.
  [[nodiscard]] Expression finish(Formula result) const;

 private:
  friend struct Formula;
  std::vector<Term> terms_;
};

Formula compute(Function function, Formula a, Formula b = {}, Formula c = {});

inline Formula operator+(Formula a, Formula b) { return compute(Function::add, a, b); }
inline Formula operator-(Formula a, Formula b) { return compute(Function::subtract, a, b); }
inline Formula operator*(Formula a, Formula b) { return compute(Function::multiply, a, b); }
inline Formula operator/(Formula a, Formula b) { return compute(Function::divide, a, b); }
inline Formula operator-(Formula a) { return compute(Function::negate, a); }
inline Formula operator+(Formula a, double b) { return a + a.constant(b); }
inline Formula operator-(Formula a, double b) { return a - a.constant(b); }
inline Formula operator*(Formula a, double b) { return a * a.constant(b); }

Formula clamp_between(Formula value, double lowest, double highest);

/// An i32 that sorts as `value` does, which is a float or an integer of up to 32 bits.
Formula ordinal_of(Formula value);

/// The expression that converts input 0 to another type.
Expression conversion(DataType from, DataType to);

/// `function` of inputs 0 and 1, which have the result's type.
Expression binary_expression(Function function, DataType type);

/// Multiplies by the reciprocal in place of each division by a float constant, which a vector unit
/// does several times faster. A result may move by a unit in the last place.
Expression with_reciprocals(const Expression& expression);

/// outer(inner(x)), where both take one input and x has type `input`.
Expression compose(const Expression& outer, const Expression& inner, DataType input);

}  // namespace vnpu::compiler
