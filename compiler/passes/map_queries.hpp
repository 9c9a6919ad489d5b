#pragma once

#include <algorithm>
#include <cstddef>

#include "compiler/ir/graph/graph.hpp"

// What the passes that fuse and tabulate Maps ask about their expressions.

namespace vnpu::compiler {

/// An expression as short as this may be computed more than once.
inline constexpr std::size_t kCheapTermLimit = 8;

/// Null unless there is a node, and it is a Map.
inline const Expression* expression_of(const Node* node) {
  const Map* map = node == nullptr ? nullptr : std::get_if<Map>(&node->operation);
  return map == nullptr ? nullptr : &map->expression;
}

inline bool is_cheap(const Expression& expression) {
  return expression.terms.size() <= kCheapTermLimit && approximated_terms(expression) == 0;
}

inline bool uses(const Expression& expression, Function function) {
  return std::ranges::find(expression.terms, function, &Term::function) != expression.terms.end();
}

}  // namespace vnpu::compiler
