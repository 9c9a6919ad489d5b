// Exporters take positions from an input, from the past's shape, or from the mask's running sum.
// After translation each is a constant, and is known by how it differs between two lengths.

#include "compiler/frontend/decoder/positions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/passes/patterns/tracer.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

constexpr TensorId kNoTwin = -1;

bool same_data(const Tensor& a, const Tensor& b) {
  return a.data == b.data || (a.data && b.data && *a.data == *b.data);
}

/// A twin is the tensor of the shorter graph that stands for one of ours.
class PositionFinder {
 public:
  PositionFinder(Graph& graph, std::int64_t length, const GraphAtLength& shorter, TensorId position)
      : graph_(graph),
        length_(length),
        difference_(length - shorter.length),
        position_(position),
        own_(graph),
        other_(shorter.graph),
        splicer_(graph) {
    for (TensorId id = 0; id < std::ssize(shorter.graph.tensors); ++id) {
      const std::string& name = shorter.graph.tensors[id].name;
      if (!name.ends_with(fmt::format(":{}", id))) {  // as the importer's own steps are named
        twins_[name] = id;
      }
    }
  }

  void run() && {
    for (const Node& node : graph_.nodes) {
      if (!own_.is_static(node.output)) {
        follow_inputs(node, nullptr);
      }
    }
    std::move(splicer_).apply();
  }

 private:
  [[nodiscard]] TensorId twin_of(TensorId id, TensorId by_place) const {
    const auto named = twins_.find(graph_.tensors[id].name);
    return named == twins_.end() ? by_place : named->second;
  }

  /// Whether they are made alike from equal constants. It spares evaluating the weights.
  /// Recurses as deep as the arithmetic on constants.
  bool are_alike(TensorId id, TensorId twin) {
    if (const auto known = alike_.find({id, twin}); known != alike_.end()) {
      return known->second;
    }
    const Node* node = own_.producer(id);
    const Node* other = other_.producer(twin);
    bool alike = own_.shape(id) == other_.shape(twin) && (node == nullptr) == (other == nullptr);
    if (alike && node == nullptr) {
      alike = same_data(graph_.tensors[id], other_.graph().tensors[twin]);
    } else if (alike) {
      alike = node->operation == other->operation &&
              std::ranges::equal(node->inputs, other->inputs,
                                 [&](TensorId a, TensorId b) { return are_alike(a, b); });
    }
    return alike_[{id, twin}] = alike;
  }

  [[noreturn]] void refuse(TensorId id) const {
    throw InputError(fmt::format(
        "tensor '{}' changes with the length of the past, and not as the tokens' positions do",
        graph_.tensors[id].name));
  }

  void follow_inputs(const Node& node, const Node* other) {
    const auto* gather = std::get_if<Gather>(&node.operation);
    for (std::size_t index = 0; index < node.inputs.size(); ++index) {
      const TensorId id = node.inputs[index];
      const TensorId twin = twin_of(id, other == nullptr ? kNoTwin : other->inputs[index]);
      if (own_.is_static(id) && !(gather != nullptr && index == 0 && is_table(id, twin))) {
        follow(id, twin);
      }
    }
    if (gather != nullptr && own_.is_static(node.inputs[1])) {
      require_rows(node, own_.shape(node.inputs[0])[gather->axis]);
    }
  }

  /// A Gather would quietly give the last row for the positions past it.
  void require_rows(const Node& gather, std::int64_t rows) {
    const Tensor& indices = own_.value(gather.inputs[1]);
    const std::int64_t excess =
        indices.data ? std::ranges::max(integers_of(indices)) + 1 - rows : 0;
    if (excess > 0) {
      throw InputError(
          fmt::format("the context is {} tokens longer than the table of positions at node '{}'",
                      excess, gather.name));
    }
  }

  void follow(TensorId id, TensorId twin) {
    if (!visited_.insert(id).second) {
      return;
    }
    const Node* node = own_.producer(id);
    if (twin == kNoTwin) {
      if (node != nullptr) {
        follow_inputs(*node, nullptr);
      }
      return;
    }
    if (!other_.is_static(twin) || own_.shape(id) != other_.shape(twin)) {
      refuse(id);
    }
    if (are_alike(id, twin) || settles_by_value(id, twin)) {
      return;
    }
    const Node* other = other_.producer(twin);
    if (node == nullptr || other == nullptr || node->inputs.size() != other->inputs.size()) {
      refuse(id);
    }
    if (node->operation == other->operation) {
      follow_inputs(*node, other);
    } else if (!replace_moving_slice(*node, *other)) {
      refuse(id);
    }
  }

  /// If the two are equal, or hold positions, which it then replaces.
  bool settles_by_value(TensorId id, TensorId twin) {
    const Tensor own = own_.value(id);
    const Tensor other = other_.value(twin);
    if (!own.data || !other.data || same_data(own, other)) {
      return own.data && other.data;
    }
    const std::vector<float> values = reals_of(own);
    const bool are_positions = std::ranges::equal(values, reals_of(other), [&](float a, float b) {
      return a == std::round(a) && a - b == static_cast<float>(difference_);
    });
    if (are_positions) {
      const Node* node = own_.producer(id);
      splicer_.begin_replacing(id, node != nullptr ? node->name : own.name);
      const auto [sum, inputs] =
          moving_positions({values.begin(), values.end()}, own.shape, own.type);
      splicer_.give(sum, inputs);
    }
    return are_positions;
  }

  /// What gives `values` at our length, and follows the position.
  std::pair<Map, std::vector<TensorId>> moving_positions(std::vector<std::int64_t> values,
                                                         const Shape& shape, DataType type) {
    for (std::int64_t& value : values) {
      value -= length_;
    }
    Tensor offsets = constant_from_integers(DataType::i32, shape, values);
    offsets.name = fmt::format("offsets:{}", graph_.tensors.size());
    ExpressionBuilder builder;
    const Formula first = builder.input(0, DataType::i32);
    const Formula sum = first + builder.input(1, DataType::i32);
    return {Map{builder.finish((is_float(type) ? sum.as(DataType::f32) : sum).as(type))},
            {position_, add_tensor(graph_, std::move(offsets))}};
  }

  /// Whether it is the same at both lengths, but for more rows at the longer.
  bool is_table(TensorId id, TensorId twin) {
    if (twin == kNoTwin || !other_.is_static(twin)) {
      return false;
    }
    if (own_.shape(id) == other_.shape(twin)) {
      return are_alike(id, twin);
    }
    const Tensor& own = own_.value(id);
    const Tensor& other = other_.value(twin);
    const Slice start{Shape(own.shape.size(), 0), Shape(own.shape.size(), 1)};
    return own.shape.size() == other.shape.size() &&
           (!own.data || !other.data || evaluate(start, {own}, other) == *other.data);
  }

  /// table[length : length + tokens] becomes a Gather.
  bool replace_moving_slice(const Node& node, const Node& other) {
    const auto* slice = std::get_if<Slice>(&node.operation);
    const auto* earlier = std::get_if<Slice>(&other.operation);
    if (slice == nullptr || earlier == nullptr || !is_table(node.inputs[0], other.inputs[0])) {
      return false;
    }
    const Shape shape = own_.shape(node.output);
    const std::int64_t axis =
        std::ranges::mismatch(slice->start, earlier->start).in1 - slice->start.begin();
    if (axis == std::ssize(shape) || slice->step[axis] != 1) {
      return false;
    }
    Slice rest = *earlier;
    rest.start[axis] += difference_;
    if (rest != *slice) {
      return false;
    }
    Shape rows = shape;
    rows[axis] = own_.shape(node.inputs[0])[axis];
    rest.start[axis] = 0;
    Shape along(shape.size(), 1);
    along[axis] = shape[axis];
    std::vector<std::int64_t> positions(shape[axis]);
    std::iota(positions.begin(), positions.end(), slice->start[axis]);

    splicer_.begin_replacing(node.output, node.name);
    const TensorId table = splicer_.add(rest, node.inputs, graph_.tensors[node.output].type, rows);
    const auto [sum, inputs] = moving_positions(positions, along, DataType::i32);
    splicer_.give(Gather{axis}, {table, splicer_.add(sum, inputs, DataType::i32, along)});
    splicer_.credit(node.onnx_nodes);
    return true;
  }

  Graph& graph_;
  std::int64_t length_;
  std::int64_t difference_;
  TensorId position_;
  Tracer own_;
  Tracer other_;
  Splicer splicer_;
  std::map<std::string, TensorId> twins_;  // by name
  std::map<std::pair<TensorId, TensorId>, bool> alike_;
  std::set<TensorId> visited_;
};

/// In fp16 a rotary embedding's angle would be wrong by a radian at position 2,048. So the angles
/// stay f32, and the outer product that gives them stays off the matrix unit.
void keep_angles_wide(Graph& graph, TensorId position) {
  const Tracer tracer(graph);
  std::vector<bool> follows(graph.tensors.size());
  follows[position] = true;
  for (Node& node : graph.nodes) {
    const auto is_given = [&](TensorId id) { return follows[id] || tracer.is_static(id); };
    if (tracer.is_static(node.output) || !std::ranges::all_of(node.inputs, is_given)) {
      continue;
    }
    Tensor& output = graph.tensors[node.output];
    follows[node.output] = true;
    if (std::holds_alternative<MatrixProduct>(node.operation) && is_float(output.type) &&
        tracer.shape(node.inputs[0]).back() == 1) {
      node.operation = Map{binary_expression(Function::multiply, output.type)};
    }
    output.stays_wide |= std::holds_alternative<Map>(node.operation);
  }
}

}  // namespace

void follow_position(Graph& graph, std::int64_t length, const GraphAtLength& shorter,
                     TensorId position) {
  PositionFinder(graph, length, shorter, position).run();
  keep_angles_wide(graph, position);
}

}  // namespace vnpu::compiler
