#pragma once

#include <string>
#include <vector>

#include "compiler/frontend/onnx/cut.hpp"
#include "compiler/frontend/onnx/unsupported_model.hpp"

// Puts all that is wrong with a model into one error.

namespace vnpu::compiler {

struct NodeFault {
  int owner = 0;  // the index of the top-level node that is, or holds, this one
  std::string name;
  std::string operator_name;
  std::string place;  // such as " in body of 'loop'"; empty at the top level
  std::string reason;
  bool needs_input_value = false;
};

/// Of an input or output of the model.
struct SignatureFault {
  std::string tensor;
  std::string complaint;
  std::vector<std::string> remedies{};  // the options that fix its open dimensions
};

struct Refusal {
  std::vector<SignatureFault> signature;
  std::vector<NodeFault> nodes;
  int unchecked_nodes = 0;  // whose input shapes are unknown
  SuggestedCut suggestion;
};

/// `word` as a shell needs it.
std::string shell_word(const std::string& word);

/// Throws UnsupportedModel if any node is at fault, and otherwise InputError. `owners` has the
/// file's own node, without a reason, for each top-level node after functions are inlined.
[[noreturn]] void raise_refusal(const Refusal& refusal, const std::vector<RefusedNode>& owners);

}  // namespace vnpu::compiler
