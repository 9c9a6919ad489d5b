#pragma once

#include "compiler/frontend/onnx/operator.hpp"

// Lets one ONNX operator be implemented in terms of another.

namespace vnpu::compiler {

inline TensorId input_or_omitted(const OnnxNode& node, std::size_t index) {
  return node.has_input(index) ? node.input(index) : kOmitted;
}

inline TensorId plus_optional_input(const OnnxNode& node, TensorId sum, std::size_t index) {
  return node.has_input(index) ? node.build.binary(Function::add, sum, node.input(index)) : sum;
}

using Attributes = decltype(OnnxNode::attributes);

/// Imports the operator `name` as a step of `node`, and returns so many `outputs` of it.
inline std::vector<TensorId> delegate_all(const OnnxNode& node, const char* name,
                                          std::size_t outputs, std::vector<TensorId> inputs,
                                          Attributes attributes = {}, std::int64_t opset = 0) {
  OnnxNode step{node.build,        onnx_operators().at(name), opset > 0 ? opset : node.opset,
                std::move(inputs), std::move(attributes),     std::vector(outputs, kOmitted)};
  step.definition.import(step);
  return step.outputs;
}

/// Likewise, for its first output.
inline TensorId delegate(const OnnxNode& node, const char* name, std::vector<TensorId> inputs,
                         Attributes attributes = {}, std::int64_t opset = 0) {
  return delegate_all(node, name, 1, std::move(inputs), std::move(attributes), opset)[0];
}

}  // namespace vnpu::compiler
