#include "compiler/backend/fusion/bands.hpp"
#include "compiler/backend/fusion/rows.hpp"
#include "compiler/ir/graph/edit.hpp"

namespace vnpu::compiler {
namespace {

/// Some rows of a tensor, as a tensor of the new graph.
struct BandPart {
  TensorId id = 0;
  Rows rows;
};

class BandWriter {
 public:
  BandWriter(const Graph& source, std::span<const Node> nodes, Rows output, RowAxis axis,
             Graph& result)
      : source_(source),
        result_(result),
        axis_(axis),
        needed_(rows_needed(source, nodes, output, axis)) {}

  [[nodiscard]] TensorId part_of(TensorId id) const { return parts_.at(id).id; }

  /// The first band's node alone stands for the model's.
  void add(const Node& whole, bool is_first_band) {
    const Rows rows = needed_.at(whole.output);
    Node node{whole.name, is_first_band ? whole.onnx_nodes : std::vector<std::string>{},
              whole.operation, whole.inputs};
    for (std::size_t input = 0; input < node.inputs.size(); ++input) {
      const std::optional<WindowAxis> window = row_window(source_, whole, input, axis_);
      const TensorId id = whole.inputs[input];
      if (!window) {
        continue;
      }
      const Rows read = rows_read(*window, rows, row_count(source_.tensors[id], axis_));
      node.inputs[input] = crop(id, read, node.name);
      if (axis_ != RowAxis::lines) {
        continue;
      }
      const std::int64_t pad_before = read.begin - rows.begin * window->stride + window->pad_before;
      if (auto* convolution = std::get_if<Convolution>(&node.operation)) {
        convolution->window.end()[-2].pad_before = pad_before;
      } else if (auto* pool = std::get_if<Pool>(&node.operation)) {
        pool->window.end()[-2].pad_before = pad_before;
      }
    }
    node.output = new_tensor(whole.output, rows);
    parts_[whole.output] = {node.output, rows};
    result_.nodes.push_back(std::move(node));
  }

 private:
  TensorId new_tensor(TensorId like, Rows rows) {
    const Tensor& whole = source_.tensors[like];
    Tensor part{whole.name, whole.type, whole.shape};
    part.shape.end()[-from_end(axis_)] = rows.count();
    return add_tensor(result_, std::move(part));
  }

  TensorId crop(TensorId id, Rows rows, const std::string& reader) {
    const Tensor& whole = source_.tensors[id];
    const BandPart held =
        parts_.try_emplace(id, BandPart{id, {0, row_count(whole, axis_)}}).first->second;
    if (held.rows == rows) {
      return held.id;
    }
    Slice slice{.start = Shape(whole.shape.size(), 0), .step = Shape(whole.shape.size(), 1)};
    slice.start.end()[-from_end(axis_)] = rows.begin - held.rows.begin;
    const TensorId cropped = new_tensor(id, rows);
    result_.nodes.push_back({reader, {}, slice, {held.id}, cropped});
    return cropped;
  }

  const Graph& source_;
  Graph& result_;
  RowAxis axis_;
  std::map<TensorId, Rows> needed_;
  std::map<TensorId, BandPart> parts_;
};

void add_group(const Graph& source, const BandGroup& group, Graph& result) {
  const auto nodes = std::span(source.nodes).subspan(group.first_node, group.nodes);
  const std::vector<int> stages =
      group.overlapped ? pipeline_stages(nodes) : std::vector<int>(nodes.size());
  const TensorId output = nodes.back().output;
  std::vector<BandWriter> writers;
  writers.reserve(group.bands);
  for (int band = 0; band < group.bands; ++band) {
    writers.emplace_back(source, nodes,
                         band_of(row_count(source.tensors[output], group.axis), band, group.bands),
                         group.axis, result);
  }
  for (int wave = 0; wave < group.bands + stages.back(); ++wave) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (const int band = wave - stages[i]; band >= 0 && band < group.bands) {
        writers[band].add(nodes[i], band == 0);
      }
    }
  }
  const Concat concat{std::ssize(source.tensors[output].shape) - from_end(group.axis)};
  Node join{.name = nodes.back().name, .operation = concat, .output = output};
  for (const BandWriter& writer : writers) {
    join.inputs.push_back(writer.part_of(output));
  }
  result.nodes.push_back(std::move(join));
}

}  // namespace

Graph split_into_bands(const Graph& graph, const std::vector<BandGroup>& groups) {
  Graph result = graph;
  result.nodes.clear();
  std::size_t parts = 0;  // a node and the Slice of its input, for each band
  for (const BandGroup& group : groups) {
    parts += std::size_t{2} * group.nodes * group.bands;
  }
  result.nodes.reserve(graph.nodes.size() + parts);
  result.tensors.reserve(graph.tensors.size() + parts);
  auto next = graph.nodes.begin();
  for (const BandGroup& group : groups) {
    const auto first = graph.nodes.begin() + group.first_node;
    result.nodes.insert(result.nodes.end(), next, first);
    add_group(graph, group, result);
    next = first + group.nodes;
  }
  result.nodes.insert(result.nodes.end(), next, graph.nodes.end());
  return result;
}

}  // namespace vnpu::compiler
