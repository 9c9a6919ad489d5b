#include "compiler/passes/value_kinds.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <ranges>

#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// A property of an expression's value. `of_input(number)` gives that of an input, and
/// `of_term(term, operands)` that of any other term from those of its operands.
template <typename Property, typename OfInput, typename OfTerm>
Property fold_terms(const Expression& expression, OfInput of_input, OfTerm of_term) {
  std::vector<Property> properties;
  for (const Term& term : expression.terms) {
    std::array<Property, 3> operands{};
    for (std::size_t index = 0; index < operands.size() && term.operands[index] >= 0; ++index) {
      operands[index] = properties[term.operands[index]];
    }
    properties.push_back(term.function == Function::input ? of_input(term.integer)
                                                          : of_term(term, operands));
  }
  return properties.empty() ? of_input(0) : Property(properties.back());
}

/// The same for a node. Other operations than Maps and reductions give the greatest property of the
/// inputs whose values they pass on.
template <typename Property, typename OfTensor, typename OfTerm>
Property fold_node_terms(const Node& node, OfTensor of_tensor, OfTerm of_term) {
  const auto of_input = [&](std::int64_t number) -> Property {
    return of_tensor(node.inputs[number]);
  };
  if (const auto* map = std::get_if<Map>(&node.operation)) {
    return fold_terms<Property>(map->expression, of_input, of_term);
  }
  if (const Reduction* reduction = reduction_of(node.operation)) {
    const auto reduced = fold_terms<Property>(reduction->before, of_input, of_term);
    return fold_terms<Property>(
        reduction->after, [&](std::int64_t /*number*/) { return reduced; }, of_term);
  }
  if (std::holds_alternative<Softmax>(node.operation) ||
      std::holds_alternative<Recurrent>(node.operation)) {
    return {};
  }
  if (std::holds_alternative<Attention>(node.operation)) {
    return of_input(kAttentionOperands - 1);
  }
  const bool has_indices = std::holds_alternative<Gather>(node.operation) ||
                           std::holds_alternative<Scatter>(node.operation);
  Property greatest = of_input(0);
  for (std::int64_t number = has_indices ? 2 : 1; number < std::ssize(node.inputs); ++number) {
    greatest = std::max(greatest, of_input(number));
  }
  return greatest;
}

/// The exponent of a power, if it is a constant; else 0.
float constant_exponent(const Expression& expression, const Term& power) {
  const Term& exponent = expression.terms[power.operands[1]];
  return exponent.function == Function::constant ? exponent.real : 0;
}

/// The expression that holds `term`, which is one of the node's.
const Expression& expression_with(const Node& node, const Term& term) {
  const Reduction* reduction = reduction_of(node.operation);
  if (reduction == nullptr) {
    return std::get<Map>(node.operation).expression;
  }
  const bool is_before =
      std::ranges::any_of(reduction->before.terms, [&](const Term& own) { return &own == &term; });
  return is_before ? reduction->before : reduction->after;
}

bool makes_index(const Expression& expression) {
  return std::ranges::any_of(expression.terms, [&](const Term& term) {
    return term.function == Function::convert && is_wide_integer(term.type) &&
           is_float(expression.terms[term.operands[0]].type);
  });
}

std::vector<bool> find_operands_of_deep_products(const Graph& graph) {
  std::vector<bool> reaches(graph.tensors.size());
  for (const Node& node : graph.nodes | std::views::reverse) {
    if ((reaches[node.output] && !is_wide_integer(graph.tensors[node.output].type)) ||
        (multiplies_matrices(node) && !is_shallow_product(graph, node))) {
      std::ranges::for_each(node.inputs, [&](TensorId id) { reaches[id] = true; });
    }
  }
  return reaches;
}

/// How a value depends on the computed tensors. A product of two of them counts as a square.
enum class Growth : std::uint8_t { none, linear, square };

Growth growth_of(const Expression& expression, const Term& term,
                 const std::array<Growth, 3>& operands) {
  const auto [a, b, c] = operands;
  switch (term.function) {
    case Function::multiply:
      return a != Growth::none && b != Growth::none ? Growth::square : std::max(a, b);
    case Function::power:
      return constant_exponent(expression, term) > 1 ? Growth::square : Growth::linear;
    case Function::square_root:
      return Growth::linear;
    case Function::divide:
      return b == Growth::none ? a : Growth::linear;
    default:
      return is_approximated(term.function) || !is_float(term.type) ? Growth::none
                                                                    : std::max({a, b, c});
  }
}

/// Which inputs reach a root through sums, quotients and constant factors alone. `is_under_root`
/// says whether the expression's own value does.
std::vector<bool> inputs_under_root(const Expression& expression,
                                    const std::vector<bool>& input_varies, bool is_under_root) {
  std::vector<bool> varies;  // by term
  const auto operand_varies = [&](int operand) { return operand >= 0 && varies[operand]; };
  for (const Term& term : expression.terms) {
    varies.push_back(term.function == Function::input
                         ? input_varies[term.integer]
                         : std::ranges::any_of(term.operands, operand_varies));
  }
  std::vector<bool> found(input_varies.size(), is_under_root && expression.terms.empty());
  std::vector<bool> is_under(expression.terms.size());
  for (auto index = std::ssize(expression.terms) - 1; index >= 0; --index) {
    const Term& term = expression.terms[index];
    const auto [a, b, c] = term.operands;
    const bool is_reached = is_under[index] || (is_under_root && &term == &expression.terms.back());
    const bool is_root =
        term.function == Function::square_root ||
        (term.function == Function::power && constant_exponent(expression, term) < 1);
    const bool is_linear = is_float(term.type) && !is_approximated(term.function) &&
                           !(term.function == Function::multiply && varies[a] && varies[b]);
    if (term.function == Function::input) {
      found[term.integer] = found[term.integer] || is_reached;
    } else if (is_root || (is_reached && is_linear)) {
      for (const int operand : {a, is_root ? -1 : b, c}) {
        if (operand >= 0) {
          is_under[operand] = true;
        }
      }
    }
  }
  return found;
}

/// By tensor.
std::vector<bool> find_values_under_roots(const Graph& graph) {
  std::vector<bool> is_under(graph.tensors.size());
  for (const Node& node : graph.nodes | std::views::reverse) {
    std::vector<bool> varies;
    for (const TensorId id : node.inputs) {
      varies.push_back(!graph.tensors[id].is_constant);
    }
    const bool is_linear = copies_elements(node.operation) ||
                           (is_product(node.operation) && !(varies[0] && varies[1]));
    std::vector<bool> found(node.inputs.size(), is_linear && is_under[node.output]);
    if (const auto* map = std::get_if<Map>(&node.operation)) {
      found = inputs_under_root(map->expression, varies, is_under[node.output]);
    } else if (const Reduction* reduction = reduction_of(node.operation)) {
      found =
          inputs_under_root(reduction->before, varies,
                            inputs_under_root(reduction->after, varies, is_under[node.output])[0]);
    }
    for (std::size_t index = 0; index < found.size(); ++index) {
      is_under[node.inputs[index]] = is_under[node.inputs[index]] || found[index];
    }
  }
  return is_under;
}

/// By tensor: whether only sums and means read it, perhaps after it has been moved.
std::vector<bool> find_summands(const Graph& graph) {
  std::vector<bool> is_summand(graph.tensors.size(), true);
  for (const Node& node : graph.nodes | std::views::reverse) {
    const auto* reduce = std::get_if<Reduce>(&node.operation);
    if (!(reduce != nullptr ? reduce->reduction.reducer <= Reducer::mean
                            : is_movement(node.operation) && is_summand[node.output])) {
      std::ranges::for_each(node.inputs, [&](TensorId id) { is_summand[id] = false; });
    }
  }
  return is_summand;
}

}  // namespace

bool multiplies_matrices(const Node& node) {
  return is_product(node.operation) || std::holds_alternative<Attention>(node.operation) ||
         std::holds_alternative<Recurrent>(node.operation);
}

bool is_shallow_product(const Graph& graph, const Node& node) {
  constexpr std::int64_t kMostCoordinates = 4;
  return std::holds_alternative<MatrixProduct>(node.operation) &&
         graph.tensors[node.inputs[0]].shape.back() <= kMostCoordinates;
}

std::vector<bool> find_index_values(const Graph& graph) {
  const std::vector<bool> is_rounded_later = find_operands_of_deep_products(graph);
  std::vector<bool> is_sum(graph.tensors.size());  // the raw sums of integer products
  std::vector<bool> follows(graph.tensors.size());
  const auto is_index = [&](TensorId id) {
    const Tensor& tensor = graph.tensors[id];
    return follows[id] || (is_wide_integer(tensor.type) && !tensor.is_constant && !is_sum[id]);
  };
  const auto of_term = [](const Term& term, const std::array<bool, 3>& operands) {
    return (is_float(term.type) || is_wide_integer(term.type)) &&
           term.function != Function::lookup && std::ranges::count(operands, true) > 0;
  };
  for (const Node& node : graph.nodes) {
    if (!is_float(graph.tensors[node.output].type)) {
      is_sum[node.output] =
          is_product(node.operation) ||
          (reduction_of(node.operation) == nullptr &&
           std::ranges::any_of(node.inputs, [&](TensorId id) -> bool { return is_sum[id]; }));
    } else if (!multiplies_matrices(node) || is_shallow_product(graph, node)) {
      const bool has_data = std::ranges::any_of(node.inputs, [&](TensorId id) {
        return is_float(graph.tensors[id].type) && !graph.tensors[id].is_constant && !follows[id];
      });
      follows[node.output] = fold_node_terms<bool>(node, is_index, of_term) &&
                             !(has_data && is_rounded_later[node.output]);
    }
  }
  return follows;
}

std::vector<bool> find_future_indices(const Graph& graph) {
  std::vector<bool> leads_to_index(graph.tensors.size());
  for (const Node& node : graph.nodes | std::views::reverse) {
    const auto* map = std::get_if<Map>(&node.operation);
    const auto* reduce = std::get_if<Reduce>(&node.operation);
    const bool casts = is_wide_integer(graph.tensors[node.output].type) &&
                       ((map != nullptr && makes_index(map->expression)) ||
                        (reduce != nullptr && makes_index(reduce->reduction.after)));
    const bool passes_on = map != nullptr || reduce != nullptr || is_movement(node.operation) ||
                           is_shallow_product(graph, node);
    if (casts || (leads_to_index[node.output] && passes_on)) {
      for (const TensorId id : node.inputs) {
        leads_to_index[id] = is_float(graph.tensors[id].type);
      }
    }
  }
  return leads_to_index;
}

std::vector<bool> find_squares(const Graph& graph) {
  const std::vector<bool> is_under_root = find_values_under_roots(graph);
  const std::vector<bool> is_summand = find_summands(graph);
  std::vector<bool> is_square(graph.tensors.size());
  const auto of_tensor = [&](TensorId id) {
    const Growth computed = is_square[id] ? Growth::square : Growth::linear;
    return graph.tensors[id].is_constant ? Growth::none : computed;
  };
  for (const Node& node : graph.nodes) {
    const auto of_term = [&](const Term& term, const std::array<Growth, 3>& operands) {
      return growth_of(expression_with(node, term), term, operands);
    };
    const bool is_inner_product = is_product(node.operation) && is_under_root[node.output] &&
                                  !graph.tensors[node.inputs[0]].is_constant &&
                                  !graph.tensors[node.inputs[1]].is_constant;
    const bool is_wanted =
        is_under_root[node.output] || (is_summand[node.output] && !is_product(node.operation));
    is_square[node.output] =
        is_inner_product ||
        (is_wanted && fold_node_terms<Growth>(node, of_tensor, of_term) == Growth::square);
  }
  return is_square;
}

float degree_of(const Node& node, const std::vector<float>& degrees) {
  if (is_product(node.operation)) {
    return degrees[node.inputs[0]] + degrees[node.inputs[1]];
  }
  const auto of_term = [&](const Term& term, const std::array<float, 3>& operands) -> float {
    const auto [a, b, c] = operands;
    switch (term.function) {
      case Function::multiply:
        return a + b;
      case Function::divide:
        return a - b;
      case Function::square_root:
        return a / 2;
      case Function::power:
        return a * constant_exponent(expression_with(node, term), term);
      case Function::select:
        return std::max(b, c);
      default:
        if (is_approximated(term.function) || !is_float(term.type)) {
          return 0;
        }
        return term.operands[1] < 0 ? a : std::max(a, b);
    }
  };
  return fold_node_terms<float>(
      node, [&](TensorId id) { return degrees[id]; }, of_term);
}

}  // namespace vnpu::compiler
