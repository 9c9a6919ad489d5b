#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/ir/graph/graph.hpp"

// Relates a graph's tensors to the names that they have in the user's model.

namespace vnpu::compiler {

struct ModelNames {
  /// By tensor: the ONNX node that gives it, or "" for an input or a constant.
  std::map<std::string, std::string> makers;
  std::map<std::string, std::string> results;  // by ONNX node: the last tensor that it gives
};

/// For a graph that no pass has changed. Tensors that stay inside an operator are left out.
ModelNames find_model_names(const Graph& imported);

/// By tensor: the model's name for it, or for the tensor that it is a copy or a part of.
std::vector<std::string> names_in_model(const Graph& graph);

}  // namespace vnpu::compiler
