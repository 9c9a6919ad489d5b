#include "compiler/analysis/reference/work.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"

namespace vnpu::compiler {
namespace {

/// A pool keeps each pass in doubles, so this bounds its memory as well as its time.
constexpr double kStepsPerPoolTap = 64;

double taps_of_pool(const Pool& pool, const Shape& input, const Shape& output) {
  auto elements = static_cast<double>(element_count(input));
  double taps = 0;
  for (std::size_t axis = 2; axis < input.size(); ++axis) {
    elements *= static_cast<double>(output[axis]) / static_cast<double>(input[axis]);
    taps += elements * static_cast<double>(std::min(pool.window[axis - 2].size, input[axis]));
  }
  return taps;
}

}  // namespace

double steps_to_evaluate(const Graph& graph, const Node& node) {
  const auto input = [&](int index) -> const Shape& {
    return graph.tensors[node.inputs[index]].shape;
  };
  const Shape& output = graph.tensors[node.output].shape;
  if (const auto* pool = std::get_if<Pool>(&node.operation)) {
    return kStepsPerPoolTap * taps_of_pool(*pool, input(0), output);
  }
  std::int64_t depth = 1;
  if (std::holds_alternative<Convolution>(node.operation)) {
    depth = element_count(input(1)) / input(1).front();
  } else if (std::holds_alternative<MatrixProduct>(node.operation)) {
    depth = input(0).back();
  } else if (const auto* recurrent = std::get_if<Recurrent>(&node.operation)) {
    depth = recalled_columns(graph, node, *recurrent);
  }
  return static_cast<double>(element_count(output)) * static_cast<double>(depth);
}

double steps_to_evaluate(const Graph& graph) {
  double steps = 0;
  for (const Node& node : graph.nodes) {
    steps += steps_to_evaluate(graph, node);
  }
  return steps;
}

void require_quick_to_fold(const Graph& graph, const Node& node) {
  if (const double steps = steps_to_evaluate(graph, node); steps > kFoldingStepLimit) {
    throw InputError(fmt::format(
        "node '{}' would take {:.3g} steps to fold into a constant; the limit is {}. Store its "
        "result in the model instead",
        node.name, steps, format_count(kFoldingStepLimit)));
  }
}

}  // namespace vnpu::compiler
