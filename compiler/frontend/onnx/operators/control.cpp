// If, and the optional values that it often tests.

#include <fmt/core.h>

#include <exception>
#include <optional>

#include "compiler/frontend/onnx/operators/subgraphs.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

/// A branch's results, or why it is refused.
struct ImportedBranch {
  std::vector<TensorId> results;
  std::exception_ptr refusal;

  ImportedBranch(const OnnxNode& node, bool condition) {
    const char* name = condition ? "then_branch" : "else_branch";
    try {
      results = subgraph_of(node, name).import({});
      require_valid(results.size() == node.outputs.size(),
                    fmt::format("it has {} outputs, but its {} has {}", node.outputs.size(), name,
                                results.size()));
    } catch (const UnreadableTensor&) {
      throw;
    } catch (const InputError&) {
      refusal = std::current_exception();
    }
  }

  [[nodiscard]] std::vector<TensorId> get() const {
    if (refusal) {
      std::rethrow_exception(refusal);
    }
    return results;
  }
};

void import_if(OnnxNode& node) {
  const TensorId condition = node.input(0);
  if (const std::optional<bool> holds =
          decide_condition(node.build, condition, !node.build.keeps_branches())) {
    node.outputs = ImportedBranch(node, *holds).get();
    return;
  }
  const ImportedBranch taken(node, true);
  const ImportedBranch otherwise(node, false);
  if (!taken.refusal && !otherwise.refusal) {
    if (const auto selected = select_results(node, condition, taken.results, otherwise.results)) {
      node.outputs = *selected;
      return;
    }
  }
  const bool are_both_refused = taken.refusal && otherwise.refusal;
  node.outputs =
      (are_both_refused || force_condition(node.build, condition) ? taken : otherwise).get();
}

void import_optional(OnnxNode& node) {
  node.give(node.has_input(0) ? node.input(0) : kEmptyOptional);
}

void import_optional_has_element(OnnxNode& node) {
  const bool has_element = node.has_input(0) && node.input(0) != kEmptyOptional;
  node.give(node.build.scalar(DataType::mask, has_element ? 1 : 0));
}

void import_optional_get_element(OnnxNode& node) {
  require_valid(node.input(0) != kEmptyOptional, "its optional is empty");
  node.give(node.input(0));
}

}  // namespace

OnnxOperators control_operators() {
  return {
      {"If", 1, 1, "else_branch then_branch",
       "A condition that follows from constants, shapes and given inputs of one element selects "
       "its branch at compile time. Otherwise both branches run. If one is refused, or their "
       "results differ in shape, the condition decides a shape.",
       import_if},
      {"Optional", 0, 1, "", "An output of the model cannot be empty.", import_optional, true},
      {"OptionalHasElement", 0, 1, "", "", import_optional_has_element, true},
      {"OptionalGetElement", 1, 1, "", "", import_optional_get_element, true},
  };
}

}  // namespace vnpu::compiler
