#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "compiler/frontend/onnx/operator.hpp"
#include "compiler/frontend/onnx/refusal.hpp"
#include "compiler/frontend/onnx/survey.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"

// Turns ONNX nodes, and their subgraphs, into operations of the graph IR.

namespace onnx {
class AttributeProto;
class ValueInfoProto;
}  // namespace onnx

namespace vnpu::compiler {

/// What the name of an ONNX tensor stands for.
struct NameBinding {
  TensorId id = kOmitted;  // kOmitted if its shape is unknown
  bool varies = false;     // with the values of the inputs
  /// It follows from a refused node. An `id` then serves only to check the nodes that read it.
  bool is_lost = false;
  std::string objection{};  // unless empty, why any node that reads it is refused
};

/// A refused node does not end the translation: its fault is recorded and its outputs are lost.
class NodeTranslator {
 public:
  struct Hooks {
    /// The type and shape of a declaration, if they are fixed.
    std::function<std::optional<Tensor>(const onnx::ValueInfoProto&)> declared;
    /// May replace what a name of the top-level graph is about to stand for.
    std::function<void(const std::string& name, NameBinding&)> on_define;
  };

  NodeTranslator(GraphBuilder& builder, TensorReader& reader, std::int64_t opset, Hooks hooks);

  void define(const std::string& name, NameBinding binding);
  /// Null if the name is unknown.
  [[nodiscard]] const NameBinding* lookup(std::string_view name) const;
  /// Throws InputError if it is.
  [[nodiscard]] const NameBinding& find(std::string_view name) const;

  void add_initialisers(onnx::GraphProto& graph);
  /// Adds nodes of the top-level graph, for the sake of the tensors `wanted`.
  void add_nodes(onnx::GraphProto& graph, std::vector<SurveyedNode> nodes,
                 const std::vector<std::string>& wanted);

  [[nodiscard]] const std::vector<NodeFault>& faults() const { return faults_; }
  /// The top-level nodes that were not translated because an input's shape is unknown.
  [[nodiscard]] const std::unordered_set<int>& unchecked() const { return unchecked_; }

 private:
  struct LastImport {
    std::vector<TensorId> inputs;
    std::vector<TensorId> outputs;
  };

  /// What is kept of a graph between the trips of a loop.
  struct GraphPlan {
    std::vector<SurveyedNode> nodes;
    std::unordered_set<std::string_view> read_names;
    std::unordered_map<std::string_view, const onnx::ValueInfoProto*> declarations;
    std::unordered_map<int, LastImport> last_imports;  // by node
  };

  struct Scope {
    std::string place;  // as in NodeFault
    std::unordered_map<std::string, NameBinding> names{};
  };

  static GraphPlan plan_for(const onnx::GraphProto& graph, std::vector<SurveyedNode> nodes);
  template <typename Proto>
  const NameBinding& constant_for(Proto& proto);

  std::vector<TensorId> add_subgraph(onnx::GraphProto& graph, const std::string& place,
                                     const std::vector<TensorId>& inputs);
  void require_room_to_unroll(std::int64_t nodes, std::int64_t trips) const;
  void add_node(onnx::GraphProto& graph, const SurveyedNode& surveyed, GraphPlan& plan);
  std::vector<TensorId> try_import(onnx::NodeProto& proto, const std::string& name,
                                   LastImport* last);
  std::vector<TensorId> import_node(onnx::NodeProto& proto, const std::string& name,
                                    LastImport* last);
  void name_results(const onnx::NodeProto& proto, std::vector<TensorId>& results,
                    TensorId first_new);
  Attribute decode(onnx::AttributeProto& proto, const std::string& owner);
  void survey_subgraphs(const onnx::NodeProto& proto, const std::string& name,
                        const std::string& place);
  void blame(const onnx::NodeProto& proto, const std::string& name, const std::string& place,
             std::string reason);

  GraphBuilder& builder_;
  TensorReader& reader_;
  std::int64_t opset_;
  Hooks hooks_;
  std::shared_ptr<std::map<std::string, std::string>> operators_;
  std::deque<Scope> scopes_{1};  // the innermost is last
  std::unordered_map<const onnx::GraphProto*, GraphPlan> subgraphs_;
  /// By their protos, which can be read only once.
  std::unordered_map<const void*, NameBinding> constants_;
  std::unordered_map<const void*, Tensor> tensor_attributes_;
  std::unordered_map<std::string, int> name_counts_;  // of the tensors, which subgraphs repeat
  std::int64_t unrolled_nodes_ = 0;
  int owner_ = 0;  // as in NodeFault
  std::vector<NodeFault> faults_;
  std::unordered_set<int> unchecked_;
};

}  // namespace vnpu::compiler
