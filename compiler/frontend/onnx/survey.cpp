#include "compiler/frontend/onnx/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <queue>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operator.hpp"
#include "onnx-ml.pb.h"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// Adds the node's inputs, and all that its subgraphs read.
void list_reads(const onnx::NodeProto& node, std::vector<std::string_view>& names) {
  std::ranges::copy_if(node.input(), std::back_inserter(names),
                       [](const std::string& name) { return !name.empty(); });
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    std::vector<std::string_view> inner;
    std::unordered_set<std::string_view> local;
    for (const onnx::TensorProto& initialiser : attribute.g().initializer()) {
      local.insert(initialiser.name());
    }
    for (const onnx::SparseTensorProto& initialiser : attribute.g().sparse_initializer()) {
      local.insert(initialiser.values().name());
    }
    for (const onnx::ValueInfoProto& input : attribute.g().input()) {
      local.insert(input.name());
    }
    for (const onnx::NodeProto& step : attribute.g().node()) {
      list_reads(step, inner);
      local.insert(step.output().begin(), step.output().end());
    }
    for (const onnx::ValueInfoProto& output : attribute.g().output()) {
      inner.push_back(output.name());
    }
    std::erase_if(inner, [&](std::string_view name) { return local.contains(name); });
    names.insert(names.end(), inner.begin(), inner.end());
  }
}

}  // namespace

std::int64_t supported_opset(const onnx::ModelProto& model) {
  for (const auto& opset : model.opset_import()) {
    if (!is_default_domain(opset.domain())) {
      continue;
    }
    if (opset.version() < kOldestOpset || opset.version() > kNewestOpset) {
      throw InputError(fmt::format(
          "it uses opset {}, but only {} to {} are supported; try onnx.version_converter",
          opset.version(), kOldestOpset, kNewestOpset));
    }
    return opset.version();
  }
  for (const onnx::NodeProto& node : model.graph().node()) {
    if (is_default_domain(node.domain())) {
      throw InputError("it names no opset for ONNX's own operators; is it truncated?");
    }
  }
  return kNewestOpset;
}

std::string operator_name(const onnx::NodeProto& node) {
  return is_default_domain(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type();
}

std::string node_name(const onnx::NodeProto& node, int position) {
  return node.name().empty() ? fmt::format("{}_{}", node.op_type(), position) : node.name();
}

std::optional<std::string> objection_to(const onnx::NodeProto& node) {
  const auto found = onnx_operators().find(operator_name(node));
  if (found == onnx_operators().end()) {
    return objection_to_data(node).value_or("the operator is not supported");
  }
  const OnnxOperator& definition = found->second;
  if (node.input_size() < definition.least_inputs || node.input_size() > definition.most_inputs) {
    const bool too_few = node.input_size() < definition.least_inputs;
    return fmt::format("it has {} inputs, but takes at {} {}", node.input_size(),
                       too_few ? "least" : "most",
                       too_few ? definition.least_inputs : definition.most_inputs);
  }
  if (node.output().empty()) {
    return "it has no outputs";
  }
  const std::vector<std::string> known = split(definition.attributes, ' ');
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (std::ranges::find(known, attribute.name()) == known.end()) {
      return fmt::format("attribute '{}' is not supported{}", attribute.name(),
                         did_you_mean(attribute.name(), known));
    }
  }
  return std::nullopt;
}

std::optional<std::string> objection_to_data(const onnx::NodeProto& node) {
  const std::string name = operator_name(node);
  if (name != "NonZero" && name != "NonMaxSuppression" && name != "Unique") {
    return std::nullopt;
  }
  return "the shape of its result follows the data, which is not supported";
}

std::vector<SurveyedNode> topological_order(const onnx::GraphProto& graph) {
  std::unordered_map<std::string_view, int> producers;
  for (int index = 0; index < graph.node_size(); ++index) {
    for (const std::string& output : graph.node(index).output()) {
      if (!output.empty() && !producers.emplace(output, index).second) {
        throw InputError(fmt::format("tensor '{}' is defined twice", output));
      }
    }
  }
  std::vector<std::vector<int>> consumers(graph.node_size());
  std::vector<std::vector<std::string_view>> reads(graph.node_size());
  std::vector<int> waiting(graph.node_size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int index = 0; index < graph.node_size(); ++index) {
    list_reads(graph.node(index), reads[index]);
    for (const std::string_view input : reads[index]) {
      if (const auto producer = producers.find(input); producer != producers.end()) {
        consumers[producer->second].push_back(index);
        ++waiting[index];
      }
    }
    if (waiting[index] == 0) {
      ready.push(index);
    }
  }
  std::vector<SurveyedNode> order;
  while (!ready.empty()) {
    order.push_back({ready.top(), std::move(reads[ready.top()])});
    ready.pop();
    for (const int consumer : consumers[order.back().index]) {
      if (--waiting[consumer] == 0) {
        ready.push(consumer);
      }
    }
  }
  for (int index = 0; index < graph.node_size(); ++index) {
    if (waiting[index] > 0) {
      throw InputError(fmt::format("node '{}' depends on a cycle in the graph",
                                   node_name(graph.node(index), index)));
    }
  }
  return order;
}

}  // namespace vnpu::compiler
