#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// A constant that is outside the range of 16 bits saturates or vanishes when the model is compiled,
// so no overflow flag tells of it. A sentence among the program's narrowings does instead.

namespace vnpu::compiler {

/// Whether a value stands for an infinity, as exporters' masks do, so that its size does not
/// matter.
constexpr bool is_sentinel(float value) { return value <= -1e8F || value >= 1e30F; }

/// Whether even the largest value is so deep among the subnormals that rounding costs 1%.
inline bool is_too_small_for_f16(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return std::fabs(value) < 0x1p-17F; }) &&
         std::ranges::any_of(values, [](float value) { return value != 0; });
}

/// Ends such a sentence, unless the constant is a sentinel or only a softmax reads it.
inline constexpr std::string_view kMayChangeOutputs = " That may change the outputs.";

/// The first sentence that ends so, as a warning.
inline std::optional<std::string> range_warning(const std::vector<std::string>& narrowings) {
  const auto found = std::ranges::find_if(
      narrowings, [](const std::string& each) { return each.ends_with(kMayChangeOutputs); });
  if (found == narrowings.end()) {
    return std::nullopt;
  }
  return *found + " `vnpu run --check` on the model measures how much";
}

}  // namespace vnpu::compiler
