#include "compiler/frontend/onnx/operators/subgraphs.hpp"

#include <fmt/core.h>

#include <unordered_set>
#include <variant>

#include "compiler/frontend/onnx/operators/delegation.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

void require_condition(const GraphBuilder& build, TensorId condition) {
  require_valid(!GraphBuilder::is_sequence(condition) && build.type(condition) == DataType::mask &&
                    element_count(build.shape(condition)) == 1,
                "its condition must be one BOOL");
}

/// Whether the compiler can evaluate `id` from constants and given inputs of one element.
bool follows_from_settings(GraphBuilder& build, TensorId id) {
  std::unordered_set<TensorId> seen;
  for (std::vector<TensorId> pending{id}; !pending.empty();) {
    const TensorId next = pending.back();
    pending.pop_back();
    if (build.is_known(next) || !seen.insert(next).second) {
      continue;
    }
    if (const Node* node = build.producer(next)) {
      if (is_product(node->operation)) {
        return false;
      }
      pending.insert(pending.end(), node->inputs.rbegin(), node->inputs.rend());
    } else if (element_count(build.shape(next)) != 1 || !build.is_given(next)) {
      return false;
    }
  }
  return true;
}

std::optional<TensorId> select_result(const OnnxNode& node, TensorId condition, TensorId if_true,
                                      TensorId if_false) {
  GraphBuilder& build = node.build;
  if (if_true == if_false) {
    return if_true;
  }
  if (!GraphBuilder::is_sequence(if_true) && !GraphBuilder::is_sequence(if_false)) {
    return build.shape(if_true) == build.shape(if_false)
               ? std::optional(delegate(node, "Where", {condition, if_true, if_false}))
               : std::nullopt;
  }
  if (if_true == kEmptyOptional || if_false == kEmptyOptional) {
    return std::nullopt;
  }
  const auto parts =
      select_results(node, condition, build.sequence(if_true), build.sequence(if_false));
  return parts ? std::optional(build.add_sequence(*parts)) : std::nullopt;
}

}  // namespace

const Subgraph& subgraph_of(const OnnxNode& node, const char* name) {
  const auto found = node.attributes.find(name);
  require_valid(found != node.attributes.end() && std::holds_alternative<Subgraph>(found->second),
                fmt::format("attribute '{}' must be given as a graph", name));
  return std::get<Subgraph>(found->second);
}

TensorId tensor_input(const OnnxNode& node, std::size_t index) {
  require_valid(!GraphBuilder::is_sequence(node.input(index)),
                fmt::format("input {} must be a tensor, not a sequence", index));
  return node.input(index);
}

std::optional<bool> decide_condition(GraphBuilder& build, TensorId condition,
                                     bool may_bind_inputs) {
  require_condition(build, condition);
  const bool is_decided =
      may_bind_inputs ? follows_from_settings(build, condition) : build.is_known(condition);
  return is_decided ? std::optional(force_condition(build, condition)) : std::nullopt;
}

bool force_condition(GraphBuilder& build, TensorId condition) {
  require_condition(build, condition);
  return integers_of(build.value(condition))[0] != 0;
}

std::optional<std::vector<TensorId>> select_results(const OnnxNode& node, TensorId condition,
                                                    const std::vector<TensorId>& if_true,
                                                    const std::vector<TensorId>& if_false) {
  if (if_true.size() != if_false.size()) {
    return std::nullopt;
  }
  const TensorId scalar = node.build.reshape(condition, {});
  std::vector<TensorId> results;
  for (std::size_t index = 0; index < if_true.size(); ++index) {
    const std::optional<TensorId> result =
        select_result(node, scalar, if_true[index], if_false[index]);
    if (!result) {
      return std::nullopt;
    }
    results.push_back(*result);
  }
  return results;
}

}  // namespace vnpu::compiler
