#include "compiler/backend/fusion/unfuse.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// A softmax evaluates what comes before it three times, so a longer score is a Map of its own.
constexpr std::size_t kMostRepeatedTerms = 8;

enum class AttentionPart : std::uint8_t { queries, keys, values, first, scores, weights, second };
constexpr std::array kPartNames{"queries", "keys",    "values",        "first product",
                                "scores",  "weights", "second product"};

std::string name_of_part(const std::string& attention, const char* part) {
  return attention + " (" + part + ")";
}

/// The softmax keeps the attention's name.
class AttentionUnfuser {
 public:
  AttentionUnfuser(Graph& graph, const Node& node)
      : graph_(graph), node_(node), attention_(std::get<Attention>(node.operation)) {}

  void run() {
    const DataType key_type = tensor(node_.inputs[1]).type;
    const TensorId queries = as_float(AttentionPart::queries, node_.inputs[0], key_type);
    const TensorId values = as_float(AttentionPart::values, node_.inputs[2], key_type);
    const Shape swap{0, 1, 2, 4, 3};
    const TensorId keys = add(AttentionPart::keys, Transpose{swap}, {node_.inputs[1]}, key_type,
                              permuted(tensor(node_.inputs[1]).shape, swap));
    Shape shape = tensor(queries).shape;
    shape.back() = tensor(keys).shape.back();
    TensorId scores = add(AttentionPart::first, product(attention_.first, queries, keys),
                          {queries, keys}, attention_.product_type, shape);

    Softmax softmax{.axis = std::ssize(shape) - 1, .after = weight(tensor(values).type)};
    std::vector<TensorId> operands(node_.inputs.begin() + 2, node_.inputs.end());
    operands[0] = scores;
    if (operands.size() == 1 && attention_.score.terms.size() <= kMostRepeatedTerms &&
        approximated_terms(attention_.score) == 0) {
      softmax.before = attention_.score;
    } else {
      scores = add(AttentionPart::scores, Map{attention_.score}, operands, DataType::f32, shape);
    }
    const TensorId weights =
        add(AttentionPart::weights, softmax, {scores}, softmax.after.terms.back().type, shape);
    graph_.nodes.back().name = node_.name;
    graph_.nodes.back().onnx_nodes = node_.onnx_nodes;
    graph_.nodes.push_back({name_of_step(AttentionPart::second),
                            {},
                            product(attention_.second, weights, values),
                            {weights, values},
                            node_.output});
  }

 private:
  [[nodiscard]] const Tensor& tensor(TensorId id) const { return graph_.tensors[id]; }
  [[nodiscard]] std::string name_of_step(AttentionPart step) const {
    return name_of_part(node_.name, kPartNames.at(static_cast<std::size_t>(step)));
  }

  TensorId add(AttentionPart step, Operation operation, std::vector<TensorId> inputs, DataType type,
               Shape shape) {
    const TensorId output = add_tensor(graph_, {name_of_step(step), type, std::move(shape)});
    graph_.nodes.push_back(
        {name_of_step(step), {}, std::move(operation), std::move(inputs), output});
    return output;
  }

  /// Float operands take the keys' type, if that is a float too.
  TensorId as_float(AttentionPart step, TensorId id, DataType type) {
    const DataType own = tensor(id).type;
    return own == type || !is_float(own) || !is_float(type)
               ? id
               : add(step, Map{conversion(own, type)}, {id}, type, tensor(id).shape);
  }

  [[nodiscard]] MatrixProduct product(const UniformStage& stage, TensorId left,
                                      TensorId right) const {
    return {stage_by_column(stage, tensor(left).type, tensor(right).shape.back())};
  }

  /// From the softmax's f32 to the second product's input.
  [[nodiscard]] Expression weight(DataType value_type) const {
    ExpressionBuilder builder;
    Formula value = builder.input(0, DataType::f32);
    if (attention_.zero_if_all_hidden) {
      const Formula is_number = compute(Function::equal, value, value);
      value = compute(Function::select, is_number, value, value.constant(0));
    }
    value = builder.splice(attention_.weight, {value});
    return builder.finish(is_float(value_type) ? value.as(value_type) : value);
  }

  Graph& graph_;
  const Node& node_;
  const Attention& attention_;
};

/// Nodes of one name are numbered after the patterns are found, so ONNX's names are compared too.
void note_unfused(Graph& graph, const Node& node) {
  for (Pattern& pattern : graph.patterns) {
    if (pattern.kind.ends_with("attention") &&
        (pattern.node == node.name || std::ranges::count(node.onnx_nodes, pattern.node) > 0)) {
      pattern.detail += "; not fused, as separate kernels suit this target better";
    }
  }
}

}  // namespace

bool can_unfuse(const Node& node) {
  const auto* attention = std::get_if<Attention>(&node.operation);
  return attention != nullptr && !attention->is_cached;
}

Graph unfuse_attention(Graph graph, const std::set<std::string>& names) {
  if (names.empty()) {
    return graph;
  }
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (can_unfuse(node) && names.contains(node.name)) {
      AttentionUnfuser(graph, node).run();
      note_unfused(graph, node);
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }
  return graph;
}

std::vector<std::string> names_of_parts(const std::string& attention) {
  std::vector<std::string> names{attention};
  for (const char* part : kPartNames) {
    names.push_back(name_of_part(attention, part));
  }
  return names;
}

}  // namespace vnpu::compiler
