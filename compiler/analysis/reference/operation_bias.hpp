#pragma once

#include <vector>

#include "compiler/analysis/reference/freedom.hpp"
#include "compiler/analysis/reference/trial_noise.hpp"

// Writes errors into a graph's operations. An error inside an expression can outgrow its result, as
// in exp(x) - 1, or move a value across a rounding boundary that nothing outside can see.

namespace vnpu::compiler {

/// Gives, by tensor, whether it drifts: whether it may be slightly off. A value that has been
/// rounded does not drift, since it is either right or a whole step away.
std::vector<bool> bias_operations(Graph& graph, Freedom freedom, TrialNoise& noise);

}  // namespace vnpu::compiler
