#include "compiler/frontend/onnx/functions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operator.hpp"
#include "compiler/frontend/onnx/survey.hpp"
#include "onnx-ml.pb.h"
#include "spec/support/quantity.hpp"

namespace vnpu::compiler {
namespace {

using NodeList = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// Rewrites a copy of a function's body for one call.
class FunctionCall {
 public:
  FunctionCall(const onnx::FunctionProto& function, const onnx::NodeProto& call, std::string prefix)
      : function_(function), call_(call), prefix_(std::move(prefix)) {
    require_valid(
        call.input_size() <= function.input_size() && call.output_size() <= function.output_size(),
        fmt::format("node '{}' has more inputs or outputs than function '{}'", call.name(),
                    function.name()));
    for (int index = 0; index < function.input_size(); ++index) {
      names_[function.input(index)] = index < call.input_size() ? call.input(index) : "";
    }
  }

  NodeList body() && {
    NodeList nodes = function_.node();
    // An output that is also an input, or another output, needs a node to give it its second name.
    std::vector<int> repeated;
    for (int index = 0; index < call_.output_size(); ++index) {
      if (!call_.output(index).empty() &&
          !names_.emplace(function_.output(index), call_.output(index)).second) {
        repeated.push_back(index);
      }
    }
    adapt(nodes);
    for (const int index : repeated) {
      onnx::NodeProto& copy = *nodes.Add();
      copy.set_op_type("Identity");
      copy.set_name(prefix_ + function_.output(index));
      copy.add_input(names_[function_.output(index)]);
      copy.add_output(call_.output(index));
    }
    return nodes;
  }

 private:
  void rename(std::string& name) const {
    if (const auto bound = names_.find(name); bound != names_.end()) {
      name = bound->second;
    } else if (!name.empty()) {
      name.insert(0, prefix_);
    }
  }

  void adapt(onnx::GraphProto& graph) const {
    for (auto* values : {graph.mutable_input(), graph.mutable_output()}) {
      for (onnx::ValueInfoProto& value : *values) {
        rename(*value.mutable_name());
      }
    }
    for (onnx::TensorProto& initialiser : *graph.mutable_initializer()) {
      rename(*initialiser.mutable_name());
    }
    for (onnx::SparseTensorProto& initialiser : *graph.mutable_sparse_initializer()) {
      rename(*initialiser.mutable_values()->mutable_name());
    }
    adapt(*graph.mutable_node());
  }

  void adapt(NodeList& nodes) const {
    int position = 0;
    for (onnx::NodeProto& node : nodes) {
      node.set_name(prefix_ + node_name(node, position++));
      for (auto* names : {node.mutable_input(), node.mutable_output()}) {
        std::ranges::for_each(*names, [&](std::string& name) { rename(name); });
      }
      for (onnx::AttributeProto& attribute : std::exchange(*node.mutable_attribute(), {})) {
        if (attribute.has_g()) {
          adapt(*attribute.mutable_g());
        }
        if (const onnx::AttributeProto* value = resolve(attribute)) {
          onnx::AttributeProto& added = *node.add_attribute();
          added = *value;
          added.set_name(attribute.name());
        }
      }
    }
  }

  /// Null if it refers to one that has neither a value nor a default.
  [[nodiscard]] const onnx::AttributeProto* resolve(const onnx::AttributeProto& attribute) const {
    if (attribute.ref_attr_name().empty()) {
      return &attribute;
    }
    for (const auto* values : {&call_.attribute(), &function_.attribute_proto()}) {
      for (const onnx::AttributeProto& value : *values) {
        if (value.name() == attribute.ref_attr_name()) {
          return &value;
        }
      }
    }
    return nullptr;
  }

  const onnx::FunctionProto& function_;
  const onnx::NodeProto& call_;
  std::string prefix_;
  std::map<std::string, std::string> names_;  // the caller's, for the inputs and outputs
};

class FunctionInliner {
 public:
  explicit FunctionInliner(const onnx::ModelProto& model) {
    for (const onnx::FunctionProto& function : model.functions()) {
      functions_[{function.domain(), function.name(), function.overload()}] = &function;
    }
  }

  /// Refuses, before anything is built, calls that would pass a limit. Returns the nodes they make.
  std::int64_t count(const NodeList& nodes, int depth) {
    check_depth(depth);
    std::int64_t total = 0;
    for (const onnx::NodeProto& node : nodes) {
      const auto found = functions_.find({node.domain(), node.op_type(), node.overload()});
      if (found != functions_.end() && !counts_.contains(found->second)) {
        counts_.emplace(found->second, count(found->second->node(), depth + 1));
      }
      total += 1 + (found != functions_.end() ? counts_[found->second] : 0);
      for (const onnx::AttributeProto& attribute : node.attribute()) {
        total += attribute.has_g() ? count(attribute.g().node(), depth + 1) : 0;
      }
      check_count(total);
    }
    return total;
  }

  /// Returns how many nodes each one became.
  std::vector<int> expand(onnx::GraphProto& graph, int depth) {
    return append(std::exchange(*graph.mutable_node(), {}), graph, depth);
  }

 private:
  static void check_depth(int depth) {
    if (depth > kNestingLimit) {
      throw InputError(
          fmt::format("its functions are recursive, or nested more than {} deep", kNestingLimit));
    }
  }

  static void check_count(std::int64_t nodes) {
    if (nodes > kNodeLimit) {
      throw InputError(
          fmt::format("with its functions inlined it has over {} nodes", format_count(kNodeLimit)));
    }
  }

  /// Checks the limits again, since `count` does not follow graphs that are passed as attributes.
  std::vector<int> append(NodeList nodes, onnx::GraphProto& graph, int depth) {
    check_depth(depth);
    std::vector<int> sizes;
    for (onnx::NodeProto& node : nodes) {
      check_count(++nodes_);
      node.set_name(node_name(node, static_cast<int>(sizes.size())));
      const int earlier = graph.node_size();
      const auto found = functions_.find({node.domain(), node.op_type(), node.overload()});
      if (found != functions_.end()) {
        append(call(*found->second, node), graph, depth + 1);
      } else {
        for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
          if (attribute.has_g()) {
            expand(*attribute.mutable_g(), depth + 1);
          }
        }
        *graph.add_node() = std::move(node);
      }
      sizes.push_back(graph.node_size() - earlier);
    }
    return sizes;
  }

  NodeList call(const onnx::FunctionProto& function, const onnx::NodeProto& node) {
    std::string prefix = node.name() + "/";
    while (!prefixes_.insert(prefix).second) {  // the names of nodes may repeat
      prefix = fmt::format("{}#{}/", node.name(), nodes_++);
    }
    NodeList body = FunctionCall(function, node, prefix).body();
    for (const onnx::NodeProto& added : body) {
      added_bytes_ += static_cast<std::int64_t>(added.ByteSizeLong());
    }
    require_valid(added_bytes_ <= kModelByteLimit,
                  fmt::format("with its functions inlined it has over {} bytes", kModelByteLimit));
    return body;
  }

  std::map<std::tuple<std::string, std::string, std::string>, const onnx::FunctionProto*>
      functions_;
  std::map<const onnx::FunctionProto*, std::int64_t> counts_;
  std::set<std::string> prefixes_;
  std::int64_t nodes_ = 0;
  std::int64_t added_bytes_ = 0;
};

}  // namespace

std::vector<RefusedNode> inline_functions(onnx::ModelProto& model) {
  std::vector<RefusedNode> originals;
  for (const onnx::NodeProto& node : model.graph().node()) {
    const auto index = static_cast<int>(originals.size());
    originals.push_back({index, node_name(node, index), node.op_type()});
  }
  if (model.functions().empty()) {
    return originals;
  }
  FunctionInliner inliner(model);
  inliner.count(model.graph().node(), 0);
  const std::vector<int> sizes = inliner.expand(*model.mutable_graph(), 0);
  std::vector<RefusedNode> owners;
  for (const RefusedNode& original : originals) {
    owners.insert(owners.end(), sizes[original.index], original);
  }
  // After the model's own, so these count only for a domain that it does not name.
  for (const onnx::FunctionProto& function : model.functions()) {
    model.mutable_opset_import()->MergeFrom(function.opset_import());
  }
  return owners;
}

}  // namespace vnpu::compiler
