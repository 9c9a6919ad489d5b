// Which rows of its inputs a node needs for some rows of its output. The rows of a tensor are the
// positions of one axis.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "compiler/ir/graph/graph.hpp"

namespace vnpu::compiler {

/// Counted from a tensor's end, as broadcasting counts.
enum class RowAxis : std::uint8_t { lines = 2, images = 4 };  // lines of an image or of a matrix

constexpr int from_end(RowAxis axis) { return static_cast<int>(axis); }

/// From `begin` below `end`.
struct Rows {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t count() const { return end - begin; }
  bool operator==(const Rows&) const = default;
};

std::int64_t row_count(const Tensor& tensor, RowAxis axis);

/// Whether the rows of the node's output each depend on a few rows of its inputs.
bool works_by_rows(const Graph& graph, const Node& node, RowAxis axis);

/// Nothing for an input that every row needs whole, such as weights.
std::optional<WindowAxis> row_window(const Graph& graph, const Node& node, std::size_t input,
                                     RowAxis axis);

/// Never empty, even if the windows cover only padding.
Rows rows_read(const WindowAxis& window, Rows output, std::int64_t input_rows);

/// Band `band` of `bands` nearly equal ones.
Rows band_of(std::int64_t rows, int band, int bands);

/// The rows of each tensor that consecutive nodes need, for these rows of the last one's output.
std::map<TensorId, Rows> rows_needed(const Graph& graph, std::span<const Node> nodes, Rows output,
                                     RowAxis axis);

/// A node's stage is the number of changes between the matrix and vector units before it.
std::vector<int> pipeline_stages(std::span<const Node> nodes);

}  // namespace vnpu::compiler
