#include "compiler/bands/rows.hpp"

#include <algorithm>

namespace vnpu::compiler {
namespace {

constexpr std::size_t kImageRank = 4;
constexpr std::int64_t kImageRowAxis = 2;

}  // namespace

std::int64_t row_count(const Tensor& tensor) {
  return tensor.shape.size() < 2 ? 1 : tensor.shape.end()[-2];
}

bool works_by_rows(const Graph& graph, const Node& node) {
  const Tensor& output = graph.tensors[node.output];
  if (output.shape.size() != kImageRank || row_count(output) == 1) {
    return false;
  }
  const Operation& operation = node.operation;
  if (const auto* concat = std::get_if<Concat>(&operation)) {
    return concat->axis != kImageRowAxis;
  }
  return std::holds_alternative<Convolution>(operation) ||
         std::holds_alternative<Pool>(operation) || std::holds_alternative<Map>(operation);
}

std::optional<WindowAxis> row_window(const Graph& graph, const Node& node, std::size_t input) {
  if (const auto* convolution = std::get_if<Convolution>(&node.operation)) {
    return input == 0 ? std::optional(convolution->window[0]) : std::nullopt;
  }
  if (const auto* pool = std::get_if<Pool>(&node.operation)) {
    return pool->window[0];
  }
  return row_count(graph.tensors[node.inputs[input]]) > 1 ? std::optional(WindowAxis{})
                                                          : std::nullopt;
}

Rows rows_read(const WindowAxis& window, Rows output, std::int64_t input_rows) {
  const std::int64_t first = output.begin * window.stride - window.pad_before;
  const std::int64_t last =
      first + (output.count() - 1) * window.stride + (window.size - 1) * window.dilation;
  const std::int64_t begin = std::clamp<std::int64_t>(first, 0, input_rows - 1);
  return {begin, std::clamp(last + 1, begin + 1, input_rows)};
}

Rows band_of(std::int64_t rows, int band, int bands) {
  return {rows * band / bands, rows * (band + 1) / bands};
}

std::map<TensorId, Rows> rows_needed(const Graph& graph, std::span<const Node> nodes, Rows output) {
  std::map<TensorId, Rows> needed{{nodes.back().output, output}};
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    for (std::size_t input = 0; input < node->inputs.size(); ++input) {
      const TensorId id = node->inputs[input];
      const std::int64_t rows = row_count(graph.tensors[id]);
      const std::optional<WindowAxis> window = row_window(graph, *node, input);
      const Rows read = window ? rows_read(*window, needed.at(node->output), rows) : Rows{0, rows};
      Rows& all = needed.try_emplace(id, read).first->second;
      all = {std::min(all.begin, read.begin), std::max(all.end, read.end)};
    }
  }
  return needed;
}

std::vector<int> pipeline_stages(std::span<const Node> nodes) {
  const auto multiplies = [&](std::size_t i) {
    return std::holds_alternative<Convolution>(nodes[i].operation);
  };
  std::vector<int> stages(nodes.size());
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    stages[i] = stages[i - 1] + (multiplies(i) != multiplies(i - 1) ? 1 : 0);
  }
  return stages;
}

}  // namespace vnpu::compiler
