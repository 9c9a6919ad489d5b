#pragma once

#include <string>
#include <utility>
#include <vector>

#include "spec/support/error.hpp"

// The error for a model with nodes that cannot run on the NPU, with those nodes as data.

namespace vnpu {

/// A node of the model's top-level graph. The fault may lie in its subgraph, or in the local
/// function that it calls; `reason` then names the inner nodes.
struct RefusedNode {
  int index = 0;     // in the file's list of nodes
  std::string name;  // its own or, if it has none, such as "Conv_3"
  std::string op_type;
  std::string reason;
  bool needs_input_value = false;  // a shape depends on an input whose value was not given
};

/// The tensors of the options `from` and `to`.
struct ModelCut {
  std::vector<std::string> from{};
  std::vector<std::string> to{};

  [[nodiscard]] bool empty() const { return from.empty() && to.empty(); }
};

class UnsupportedModel : public InputError {
 public:
  UnsupportedModel(const std::string& message, std::vector<RefusedNode> nodes, ModelCut cut)
      : InputError(message), nodes_(std::move(nodes)), cut_(std::move(cut)) {}

  /// At least one, in the file's order. A node whose input shapes are unknown, because they come
  /// from a refused node and the file does not declare them, is judged only by the names of its
  /// operator and attributes.
  [[nodiscard]] const std::vector<RefusedNode>& nodes() const { return nodes_; }
  /// The cut that the message suggests; empty if there is none.
  [[nodiscard]] const ModelCut& cut() const { return cut_; }

 private:
  std::vector<RefusedNode> nodes_;
  ModelCut cut_;
};

}  // namespace vnpu
