#pragma once

#include <cstdint>
#include <vector>

#include "compiler/analysis/reference/interpreter.hpp"

// Runs the reference interpreter with an error injected wherever another implementation has
// freedom, somewhat larger than a correct one would make. See docs/reference/checking.md.

namespace vnpu::compiler {

enum class Freedom : std::uint8_t {
  npu,     // it sums in any order, and approximates some functions
  passes,  // they also rearrange products and quotients, round biases, and fit splines
};

/// By tensor: whether that freedom can change it.
std::vector<bool> find_inexact_tensors(const Graph& graph, Freedom freedom);

/// An odd trial has the errors of the one before with the other sign, so a value that lies near a
/// rounding boundary crosses it in one of the two. `observer` sees each result with its error.
std::vector<Bytes> run_with_errors(const Graph& graph, const std::vector<Bytes>& inputs,
                                   Freedom freedom, int trial, const NodeObserver& observer = {});

/// The root mean square of the finite values, but for those that look like an attention mask.
float typical_size(const std::vector<float>& values);

/// The largest relative distance between neighbouring values; 0 for integers.
float last_place(DataType type);

}  // namespace vnpu::compiler
