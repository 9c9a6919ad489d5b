#include "compiler/analysis/reference/comparison.hpp"

#include <fmt/core.h>

#include <cmath>
#include <limits>

#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

/// Wide enough, on x86-64 and AArch64, for every 64-bit integer.
std::vector<long double> numbers_of(const Tensor& tensor) {
  if (is_float(tensor.type)) {
    const std::vector<float> reals = reals_of(tensor);
    return {reals.begin(), reals.end()};
  }
  std::vector<long double> numbers;
  for (const std::int64_t value : integers_of(tensor)) {
    numbers.push_back(tensor.type == DataType::u64
                          ? static_cast<long double>(static_cast<std::uint64_t>(value))
                          : static_cast<long double>(value));
  }
  return numbers;
}

double error_between(long double expected, long double actual) {
  if (expected == actual || (std::isnan(expected) && std::isnan(actual))) {
    return 0;
  }
  const auto error = static_cast<double>(std::fabs(actual - expected));
  return std::isnan(error) ? std::numeric_limits<double>::infinity() : error;
}

std::string tolerance_text(const Tolerance& tolerance) {
  std::string text =
      fmt::format("{:.3g} + {:.3g} x |expected|", tolerance.absolute, tolerance.relative);
  if (tolerance.root_mean_square) {
    text += fmt::format(", and {:.3g} root mean square", *tolerance.root_mean_square);
  }
  return text;
}

}  // namespace

Comparison compare_tensors(const Tensor& expected, const Tensor& actual, Tolerance tolerance) {
  const std::vector<long double> wanted = numbers_of(expected);
  const std::vector<long double> got = numbers_of(actual);
  Comparison result{.name = expected.name, .tolerance = tolerance, .elements = std::ssize(wanted)};
  if (wanted.empty()) {
    return result;
  }
  double squared_errors = 0;
  double squared_values = 0;
  std::size_t shown = 0;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const double error = error_between(wanted[index], got.at(index));
    const double size = std::isfinite(wanted[index]) ? std::fabs(double(wanted[index])) : 0;
    const bool is_wrong = error > tolerance.absolute + (tolerance.relative * size);
    if (result.wrong_elements == 0 && (is_wrong || error > result.largest_error)) {
      shown = index;
    }
    result.wrong_elements += is_wrong ? 1 : 0;
    result.largest_error = std::max(result.largest_error, error);
    squared_errors += error * error;
    squared_values += size * size;
  }
  result.relative_l2_error = squared_errors == 0 ? 0 : std::sqrt(squared_errors / squared_values);
  result.root_mean_square_error = std::sqrt(squared_errors / static_cast<double>(result.elements));
  result.position = position_of(static_cast<std::int64_t>(shown), expected.shape);
  result.expected = static_cast<double>(wanted[shown]);
  result.actual = static_cast<double>(got[shown]);
  result.matches = result.wrong_elements == 0 &&
                   result.root_mean_square_error <=
                       tolerance.root_mean_square.value_or(result.root_mean_square_error);
  return result;
}

std::string describe(const Comparison& comparison) {
  const std::string allowed = tolerance_text(comparison.tolerance);
  if (comparison.matches) {
    return comparison.largest_error == 0
               ? fmt::format("'{}' matches exactly", comparison.name)
               : fmt::format(
                     "'{}' matches: relative L2 error {:.3g}, largest error {:.3g} (allowed {})",
                     comparison.name, comparison.relative_l2_error, comparison.largest_error,
                     allowed);
  }
  std::vector<std::string> position;
  for (const std::int64_t index : comparison.position) {
    position.push_back(std::to_string(index));
  }
  const std::string extent =
      comparison.wrong_elements > 0
          ? fmt::format("in {} of {} elements, first", comparison.wrong_elements,
                        comparison.elements)
          : fmt::format("by {:.3g} root mean square, most", comparison.root_mean_square_error);
  return fmt::format("'{}' differs {} at [{}]: expected {:.9g}, actual {:.9g} ({})",
                     comparison.name, extent, join(position), comparison.expected,
                     comparison.actual,
                     comparison.demands_equality() ? "must be equal" : "allowed " + allowed);
}

}  // namespace vnpu::compiler
