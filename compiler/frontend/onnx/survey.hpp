#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What can be said of a model without knowing any shape. Failures are InputErrors.

namespace onnx {
class GraphProto;
class ModelProto;
class NodeProto;
}  // namespace onnx

namespace vnpu::compiler {

/// The model's opset for the default domain, which must be a supported one.
std::int64_t supported_opset(const onnx::ModelProto& model);

/// The key into onnx_operators().
std::string operator_name(const onnx::NodeProto& node);

/// The node's own name or, if it has none, its operator and its position, such as "Conv_3".
std::string node_name(const onnx::NodeProto& node, int position);

/// Why a node is refused for its operator, its number of inputs or the name of an attribute.
std::optional<std::string> objection_to(const onnx::NodeProto& node);

/// Why a node is refused unless its inputs are constant: the shape of its result follows the data.
std::optional<std::string> objection_to_data(const onnx::NodeProto& node);

/// A node of a graph. The names point into the graph.
struct SurveyedNode {
  int index = 0;
  std::vector<std::string_view> reads;  // its inputs, and the outer tensors that its subgraphs read
};

/// The nodes, with producers before consumers. The file's own order is kept if it is already
/// topological.
std::vector<SurveyedNode> topological_order(const onnx::GraphProto& graph);

}  // namespace vnpu::compiler
