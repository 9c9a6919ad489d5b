#include "regression/fuzz/quick_import.hpp"

#include <algorithm>
#include <set>

#include "compiler/analysis/reference/work.hpp"
#include "compiler/frontend/onnx/import.hpp"

namespace vnpu::fuzz {
namespace {

/// The importer's own limits allow folds that take seconds, and minutes when instrumented.
constexpr double kMostFoldingSteps = 1 << 20;

void skip_long_folds(std::string_view stage, const compiler::Graph& graph) {
  if (stage != "import") {
    return;
  }
  std::set<compiler::TensorId> folded;
  const auto has_value = [&](compiler::TensorId id) {
    return graph.tensors[id].data || folded.contains(id);
  };
  for (const compiler::Node& node : graph.nodes) {
    if (std::ranges::all_of(node.inputs, has_value)) {
      if (compiler::steps_to_evaluate(graph, node) > kMostFoldingSteps) {
        throw InputError("too slow to fuzz");
      }
      folded.insert(node.output);
    }
  }
}

}  // namespace

compiler::Graph import_quickly(Input input) {
  using compiler::Precision;
  const compiler::ImportOptions options{
      .precision = input.size() % 2 == 0 ? Precision::fp16 : Precision::fp32,
      .allow_absent_data = true,
      .after_stage = skip_long_folds};
  // Nothing can lie under /dev/null, so all external data is absent.
  return compiler::import_model({input.begin(), input.end()}, "/dev/null/model.onnx", options);
}

}  // namespace vnpu::fuzz
