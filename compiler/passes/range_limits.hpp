#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "compiler/ir/graph/graph.hpp"

// A constant that is outside the range of 16 bits saturates or vanishes when the model is compiled,
// so no overflow flag tells of it. Graph::range_loss and the program's notes do instead.

namespace vnpu::compiler {

/// Whether a value stands for an infinity, as exporters' masks do, so that its size does not
/// matter.
constexpr bool is_sentinel(float value) { return value <= -1e8F || value >= 1e30F; }

/// Whether even the largest value is so deep among the subnormals that rounding costs 1%.
inline bool is_too_small_for_f16(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return std::fabs(value) < 0x1p-17F; }) &&
         std::ranges::any_of(values, [](float value) { return value != 0; });
}

/// Adds `sentence` to the narrowings. The loss may matter unless the constant is a sentinel or only
/// a softmax reads it.
inline void note_range_loss(Graph& graph, std::string sentence, bool may_matter) {
  if (may_matter) {
    sentence += " That may change the outputs.";
    if (graph.range_loss.empty()) {
      graph.range_loss = sentence;
    }
  }
  graph.narrowings.push_back(std::move(sentence));
}

/// The warning for a program's `range_loss`, if it has one.
inline std::optional<std::string> range_warning(const std::string& range_loss) {
  if (range_loss.empty()) {
    return std::nullopt;
  }
  return range_loss + " `vnpu run --check` on the model measures how much";
}

}  // namespace vnpu::compiler
