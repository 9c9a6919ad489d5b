#pragma once

#include "compiler/passes/patterns/attention.hpp"

// Recognises an attention's causal mask, sliding window and position bias by evaluating its scores.

namespace vnpu::compiler {

/// An attention's score without its mask, in a form that is valid at every length.
struct CausalScore {
  /// Its input is the product of queries and keys. With slopes it has a second input: the head's
  /// slope times the key's position. With `by_age`, the second input is that bias.
  Expression expression;
  std::vector<float> slopes;  // by head of the queries; empty if all are 0
  std::int64_t window = 0;
  /// A bias that is not linear, as T5's: by head, and by how far the key lies before the query. It
  /// is relative to the query's own key.
  std::vector<std::vector<float>> by_age;
  bool are_biases_absent = false;  // if so, `by_age` has the model's pattern, but not its values
};

/// The queries must correspond to the last keys. Throws InputError unless the scores mask exactly
/// the later keys and those outside a window, and add at most a bias that follows from the
/// distance between the query and the key.
CausalScore causal_score(Tracer& tracer, const AttentionMatch& match);

/// Throws InputError unless a score that was read with a shorter past has the same biases. One
/// query cannot show whether a bias follows the key's age or its position.
void require_same_biases(const CausalScore& score, const CausalScore& shorter, std::int64_t ages);

}  // namespace vnpu::compiler
