#pragma once

#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/graph.hpp"
#include "spec/support/error.hpp"

// The builder through which ONNX operators add operations to the graph IR.

namespace vnpu::compiler {

using Formulas = std::vector<Formula>;

/// An ONNX optional with no element; one that has an element is that element. As a sequence is, it
/// is refused where a tensor is needed.
inline constexpr TensorId kEmptyOptional = std::numeric_limits<TensorId>::min();

/// A shape depends on the value of an input that was not given.
class InputValueNeeded : public InputError {
 public:
  using InputError::InputError;
};

/// Appends operations to a graph and infers their shapes. Incompatible operands are an InputError.
/// Tensors are returned by value, because adding a tensor invalidates references to the others.
class GraphBuilder {
 public:
  /// `given` are the inputs that may be bound at compile time. See ImportOptions::keeps_branches.
  GraphBuilder(Graph& graph, const std::map<std::string, Tensor>& given,
               bool keeps_branches = false)
      : graph_(graph), given_(given), keeps_branches_(keeps_branches) {}

  [[nodiscard]] bool keeps_branches() const { return keeps_branches_; }

  /// Names the operations that follow.
  void begin_node(std::string name) { node_name_ = std::move(name); }
  [[nodiscard]] const std::string& node_name() const { return node_name_; }

  [[nodiscard]] Graph& graph() { return graph_; }
  [[nodiscard]] Shape shape(TensorId id) const { return graph_.tensors[id].shape; }
  [[nodiscard]] std::int64_t rank(TensorId id) const {
    return std::ssize(graph_.tensors[id].shape);
  }
  [[nodiscard]] DataType type(TensorId id) const { return graph_.tensors[id].type; }
  /// Whether the tensor depends only on constants.
  [[nodiscard]] bool is_static(TensorId id) const { return origins_[id].is_static; }
  /// Whether the graph's structure may depend on the tensor's value: it is static, and does not
  /// come from external data.
  [[nodiscard]] bool is_known(TensorId id) const;
  /// Whether the tensor is an input whose value the user gave, and its type holds that value.
  [[nodiscard]] bool is_given(TensorId id) const;
  /// Whether the model gives the tensor a type of 4 bits, which copies of it have too.
  [[nodiscard]] bool is_4_bit(TensorId id) const;
  /// Null for an input or a constant; valid until the next operation is added.
  [[nodiscard]] const Node* producer(TensorId id) const {
    return origins_[id].node < 0 ? nullptr : &graph_.nodes[origins_[id].node];
  }

  /// Evaluates a tensor whose values determine a shape. Any model inputs that it depends on become
  /// bound at compile time. If that takes a product out of the program, the report says so.
  Tensor value(TensorId id);

  TensorId add(Tensor tensor);
  TensorId scalar(DataType type, double value);
  TensorId emit(Operation operation, std::vector<TensorId> inputs, DataType type, Shape shape);

  /// Stores an ONNX sequence. The returned ID is valid only as an argument to `sequence`.
  TensorId add_sequence(std::vector<TensorId> tensors);
  [[nodiscard]] std::vector<TensorId> sequence(TensorId id) const;
  [[nodiscard]] static bool is_sequence(TensorId id) { return id <= kFirstSequence; }

  TensorId reshape(TensorId input, Shape shape);
  TensorId transpose(TensorId input, const Shape& permutation);
  /// `count` positions along one axis.
  TensorId slice(TensorId input, std::int64_t axis, std::int64_t start, std::int64_t count,
                 std::int64_t step = 1);
  TensorId concat(std::vector<TensorId> inputs, std::int64_t axis);
  TensorId expand(TensorId input, const Shape& shape);
  /// A vector as a tensor of rank `rank` that varies along `axis`.
  TensorId along_axis(TensorId vector, std::int64_t axis, std::int64_t rank);

  TensorId map(Expression expression, std::vector<TensorId> inputs);
  /// Adds a Map. `build` receives float inputs as f32, and a float result is converted to the type
  /// of the first float input.
  TensorId map(const std::vector<TensorId>& inputs,
               const std::function<Formula(const Formulas&)>& build);
  TensorId binary(Function function, TensorId left, TensorId right);
  TensorId convert(TensorId input, DataType type);

  void require_same_type(TensorId left, TensorId right) const;

 private:
  static constexpr TensorId kFirstSequence = -2;  // sequence IDs count down from here

  struct Origin {
    int node = -1;
    bool is_static = false;
    std::shared_ptr<const Bytes> value;
  };

  void load_source(TensorId id);
  void evaluate_node(const Node& node, const std::vector<Tensor>& inputs);

  Graph& graph_;
  const std::map<std::string, Tensor>& given_;
  bool keeps_branches_;
  std::vector<Origin> origins_;
  std::int64_t evaluated_bytes_ = 0;
  bool has_evaluated_data_ = false;  // through a product
  std::vector<std::vector<TensorId>> sequences_;
  std::int64_t listed_tensors_ = 0;
  std::string node_name_;
};

}  // namespace vnpu::compiler
