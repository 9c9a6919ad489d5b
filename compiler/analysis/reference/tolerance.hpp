#pragma once

#include <functional>
#include <vector>

#include "compiler/analysis/reference/comparison.hpp"
#include "compiler/analysis/reference/error_injection.hpp"

// How far a correct result may be from the reference's is measured, not guessed: the reference runs
// again with injected errors. See docs/reference/checking.md.

namespace vnpu::compiler {

/// Compares two values of each of Graph::outputs, with no tolerance.
std::vector<Comparison> compare_outputs(const Graph& graph, const std::vector<Bytes>& expected,
                                        const std::vector<Bytes>& actual);

/// How far injected errors have moved each output. An element that is finite on one side alone has
/// left a function's domain, and is left out.
std::vector<Comparison> measure_changes(const Graph& graph, const std::vector<Bytes>& exact,
                                        std::vector<Bytes> spoiled);

/// Gives how far the injected errors of a numbered trial move each output.
using TrialRunner = std::function<std::vector<Comparison>(int trial)>;

/// Compares each output that does not match in `results` again, within what trials allow it.
void allow_for_trials(const Graph& graph, const std::vector<Bytes>& expected,
                      const std::vector<Bytes>& actual, Freedom freedom,
                      const TrialRunner& run_trial, std::vector<Comparison>& results);

}  // namespace vnpu::compiler
