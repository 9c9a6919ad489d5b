// Replaces a function of one 8-bit value by a table of its 256 results.

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/passes/map_queries.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/rewriter.hpp"

namespace vnpu::compiler {
namespace {

/// A look-up of 8-bit results costs what three f32 primitives do.
bool is_worth_a_table(const Expression& expression, const Tensor& output) {
  constexpr std::int64_t kLeastElements = 1024;
  return approximated_terms(expression) > 0 ||
         (is_8_bit(output.type) && element_count(output.shape) >= kLeastElements &&
          (!is_cheap(expression) || uses(expression, Function::divide)));
}

/// The end of the expression as a function of term `key` alone, if it depends on nothing else.
std::optional<Expression> function_of_term(const Expression& expression, int key) {
  constexpr int kKeyInput = -1;
  ExpressionBuilder builder;
  Formula last;
  for (int index = 0; index < std::ssize(expression.terms); ++index) {
    const Term& term = expression.terms[index];
    last = builder.append(index == key ? Term{.type = term.type, .integer = kKeyInput} : term);
  }
  Expression function = builder.finish(last);
  for (Term& term : function.terms) {
    if (term.function == Function::input && std::exchange(term.integer, 0) != kKeyInput) {
      return std::nullopt;
    }
  }
  return function;
}

/// The expression with a look-up in place of `function`, which is its end from term `key` on.
Expression with_table(const Expression& expression, int key, const Expression& function) {
  const DataType key_type = expression.terms[key].type;
  Shape keys(256);
  std::iota(keys.begin(), keys.end(), range_of(key_type).lowest);
  const DataType type = expression.terms.back().type;
  const DataType stored = is_float(type) ? DataType::f32 : type;
  const Map entries{compose(conversion(type, stored), function, key_type)};
  ExpressionBuilder builder;
  for (const Term& term : expression.terms) {
    builder.append(term);
  }
  Term lookup{Function::lookup, stored, {key, -1, -1}};
  lookup.table = evaluate(entries, {constant_from_integers(key_type, {256}, keys)},
                          {.type = stored, .shape = {256}});
  return builder.finish(builder.append(lookup).as(type));
}

/// The key is the Map's only input, or a value inside it that a quantiser has rounded to 8 bits.
Replacement tabulate_map(Rewriter& rewriter, const Node& node) {
  const Expression* expression = expression_of(&node);
  for (int key = 0; expression != nullptr && key + 1 < std::ssize(expression->terms); ++key) {
    const Term& term = expression->terms[key];
    const auto function = is_8_bit(term.type) ? function_of_term(*expression, key) : std::nullopt;
    if (!function || std::ranges::count(function->terms, Function::input, &Term::function) == 0) {
      continue;
    }
    if (term.function == Function::input ? is_worth_a_table(*function, rewriter.tensor(node.output))
                                         : approximated_terms(*function) > 0) {
      Node tabulated = node;
      tabulated.operation = Map{with_table(*expression, key, *function)};
      return std::vector{tabulated};
    }
  }
  return std::nullopt;
}

}  // namespace

void tabulate_maps(Graph& graph) { Rewriter::run(graph, tabulate_map); }

}  // namespace vnpu::compiler
