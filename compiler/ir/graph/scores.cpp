#include "compiler/ir/graph/scores.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/ir/graph/edit.hpp"

namespace vnpu::compiler {
namespace {

bool ends_in_exp(const Expression& expression) {
  auto terms = expression.terms | std::views::reverse;
  const auto last = std::ranges::find_if(
      terms, [](const Term& term) { return term.function != Function::convert; });
  return last != terms.end() && last->function == Function::exp;
}

/// A softmax may also be spelled with a maximum and an exponential.
bool reads_as_scores(const Node& node, std::size_t input, bool gives_scores) {
  if (const auto* map = std::get_if<Map>(&node.operation)) {
    return gives_scores || ends_in_exp(map->expression);
  }
  if (const auto* reduce = std::get_if<Reduce>(&node.operation)) {
    return (gives_scores && reduce->reduction.reducer == Reducer::maximum) ||
           ends_in_exp(reduce->reduction.before);
  }
  if (std::holds_alternative<Attention>(node.operation)) {
    return input >= kAttentionOperands;
  }
  return std::holds_alternative<Softmax>(node.operation) ||
         (gives_scores && copies_elements(node.operation));
}

}  // namespace

std::vector<bool> find_scores(const Graph& graph) {
  std::vector<bool> is_score(graph.tensors.size(), true);
  std::ranges::for_each(graph.outputs, [&](TensorId id) { is_score[id] = false; });
  for (const Node& node : graph.nodes | std::views::reverse) {
    for (std::size_t input = 0; input < node.inputs.size(); ++input) {
      if (!reads_as_scores(node, input, is_score[node.output])) {
        is_score[node.inputs[input]] = false;
      }
    }
  }
  return is_score;
}

}  // namespace vnpu::compiler
