#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/frontend/onnx/survey.hpp"
#include "compiler/frontend/onnx/unsupported_model.hpp"
#include "compiler/ir/graph/graph.hpp"

// Selects the part of a model between named tensors, and finds a part that avoids refused nodes.

namespace vnpu::compiler {

/// The cut with each name checked and given once. A name that no tensor has may be a list with
/// commas. Throws InputError for an unknown name.
ModelCut checked_cut(const onnx::GraphProto& graph, const ModelCut& given,
                     const std::vector<Tensor>& constants);

/// Those of `nodes` that `cut.to` depends on, other than through `cut.from`.
std::vector<SurveyedNode> nodes_within(const onnx::GraphProto& graph,
                                       std::vector<SurveyedNode> nodes, const ModelCut& cut);

/// What the importer learnt of a tensor.
struct TensorFacts {
  bool varies = false;  // with the values of the inputs
  bool has_shape = false;
  bool is_sequence = false;
};

struct SuggestedCut {
  ModelCut cut;                        // empty if no part would run
  std::vector<std::string> shapeless;  // those of `cut.from` that need --shape
};

/// The refused nodes, given by index, divide `nodes` into parts. This chooses the part with the
/// most products, and ends it where few tensors are live. `nodes` are those within `whole`.
SuggestedCut suggest_cut(const onnx::GraphProto& graph, const std::vector<SurveyedNode>& nodes,
                         const ModelCut& whole, const std::set<int>& refused,
                         const std::function<TensorFacts(std::string_view)>& facts_of);

}  // namespace vnpu::compiler
