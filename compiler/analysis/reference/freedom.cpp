#include "compiler/analysis/reference/freedom.hpp"

#include <algorithm>

#include "compiler/ir/graph/edit.hpp"

namespace vnpu::compiler {

bool is_free_term(const Term& term, Freedom freedom) {
  const bool scales = term.function == Function::multiply || term.function == Function::divide;
  return is_approximated(term.function) ||
         (freedom == Freedom::passes && scales && is_float(term.type));
}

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

std::vector<bool> find_inexact_tensors(const Graph& graph, Freedom freedom) {
  std::vector<bool> inexact(graph.tensors.size());
  for (const Node& node : graph.nodes) {
    inexact[node.output] =
        has_freedom(graph, node, freedom) ||
        std::ranges::any_of(node.inputs, [&](TensorId id) { return inexact[id]; });
  }
  return inexact;
}

}  // namespace vnpu::compiler
