#pragma once

#include <optional>
#include <vector>

#include "compiler/frontend/onnx/operator.hpp"

// What If and the loops share: their subgraphs, and conditions.

namespace vnpu::compiler {

/// The attribute of that name, which is required.
const Subgraph& subgraph_of(const OnnxNode& node, const char* name);

/// An input that must be a tensor, of an operator that takes sequences too.
TensorId tensor_input(const OnnxNode& node, std::size_t index);

/// The value of a condition that the compiler decides: one that follows from constants, shapes and,
/// if it `may_bind_inputs`, given inputs of one element. Nothing if it follows the data.
std::optional<bool> decide_condition(GraphBuilder& build, TensorId condition,
                                     bool may_bind_inputs = true);

/// The value of any condition; every input that it follows from must be given, and becomes bound.
bool force_condition(GraphBuilder& build, TensorId condition);

/// Chooses between the results of two computations at run time. Nothing if their shapes differ.
std::optional<std::vector<TensorId>> select_results(const OnnxNode& node, TensorId condition,
                                                    const std::vector<TensorId>& if_true,
                                                    const std::vector<TensorId>& if_false);

}  // namespace vnpu::compiler
