#include "compiler/analysis/reference/tolerance.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/analysis/reference/stored_values.hpp"
#include "compiler/ir/graph/elements.hpp"

namespace vnpu::compiler {
namespace {

constexpr double kElementMargin = 4;  // times the largest effect of the injected errors
constexpr double kTensorMargin = 2;   // times their root mean square
constexpr int kTrials = 8;

Tensor with_data(Tensor tensor, Bytes bytes) {
  tensor.data = std::make_shared<const Bytes>(std::move(bytes));
  return tensor;
}

/// Widens `tolerance` to cover one trial.
void allow_for(const Comparison& trial, Tolerance& tolerance) {
  tolerance.absolute = std::max(tolerance.absolute, kElementMargin * trial.largest_error);
  tolerance.root_mean_square = std::max(tolerance.root_mean_square.value_or(0),
                                        kTensorMargin * trial.root_mean_square_error);
}

}  // namespace

std::vector<Comparison> compare_outputs(const Graph& graph, const std::vector<Bytes>& expected,
                                        const std::vector<Bytes>& actual) {
  std::vector<Comparison> results;
  for (std::size_t index = 0; index < graph.outputs.size(); ++index) {
    const Tensor& tensor = graph.tensors[graph.outputs[index]];
    results.push_back(compare_tensors(with_data(tensor, expected.at(index)),
                                      with_data(tensor, actual.at(index)), {}));
  }
  return results;
}

std::vector<Comparison> measure_changes(const Graph& graph, const std::vector<Bytes>& exact,
                                        std::vector<Bytes> spoiled) {
  for (std::size_t output = 0; output < spoiled.size(); ++output) {
    const Tensor& tensor = graph.tensors[graph.outputs[output]];
    if (!is_float(tensor.type)) {
      continue;
    }
    const std::vector<float> before = values_in(tensor, exact[output]);
    std::vector<float> after = values_in(tensor, spoiled[output]);
    std::ranges::transform(before, after, after.begin(), [](float was, float is) {
      return std::isfinite(was) && std::isfinite(is) ? is : was;
    });
    store_reals(tensor.type, after, spoiled[output].data());
  }
  return compare_outputs(graph, exact, spoiled);
}

void allow_for_trials(const Graph& graph, const std::vector<Bytes>& expected,
                      const std::vector<Bytes>& actual, Freedom freedom,
                      const TrialRunner& run_trial, std::vector<Comparison>& results) {
  const std::vector<bool> inexact = find_inexact_tensors(graph, freedom);
  // Trials only widen a tolerance, so stopping once all outputs match changes no verdict.
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<Comparison> changes;
    for (std::size_t index = 0; index < results.size(); ++index) {
      if (results[index].matches || !inexact[graph.outputs[index]]) {
        continue;
      }
      if (changes.empty()) {
        changes = run_trial(trial);
      }
      const Tensor& tensor = graph.tensors[graph.outputs[index]];
      Tolerance tolerance = results[index].tolerance;
      tolerance.relative = last_place(tensor.type);
      allow_for(changes[index], tolerance);
      results[index] = compare_tensors(with_data(tensor, expected[index]),
                                       with_data(tensor, actual[index]), tolerance);
    }
  }
}

std::vector<Comparison> check_outputs(const Graph& graph, const std::vector<Bytes>& inputs,
                                      const std::vector<Bytes>& outputs) {
  const std::vector<Bytes> expected = run_reference(graph, inputs);
  std::vector<Comparison> results = compare_outputs(graph, expected, outputs);
  const auto run_trial = [&](int trial) {
    return measure_changes(graph, expected, run_with_errors(graph, inputs, Freedom::npu, trial));
  };
  allow_for_trials(graph, expected, outputs, Freedom::npu, run_trial, results);
  return results;
}

}  // namespace vnpu::compiler
