#include "compiler/ir/graph/check.hpp"

#include <algorithm>
#include <span>
#include <string_view>
#include <unordered_set>

#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

void ensure(bool holds, const std::string& subject, const char* rule) {
  if (!holds) {
    throw InternalError("the graph is malformed at '" + subject + "': expected " + rule);
  }
}

int operand_count(Function function) {
  using enum Function;
  if (function == input || function == constant) return 0;
  if (function == select) return 3;
  const bool binary = (function >= add && function <= maximum) ||
                      (function >= bit_and && function <= equal) || function == power;
  return binary ? 2 : 1;
}

class NodeChecker {
 public:
  NodeChecker(const Graph& graph, const Node& node)
      : graph_(graph), node_(node), output_(graph.tensors[node.output]) {}

  void operator()(const Convolution& convolution) const {
    require(convolution.window.size() == 2 || convolution.window.size() == 3,
            "a window of 2 or 3 axes");
    check_product(convolution.stage, convolution.window.size() + 2);
    const Shape& weights = input(1).shape;
    require(weights[1] * convolution.groups == input(0).shape[1] &&
                weights[0] % convolution.groups == 0 && weights[0] == output_.shape[1] &&
                input(0).shape[0] == output_.shape[0],
            "batches and channels that agree");
    require(std::ranges::equal(std::span(weights).subspan(2), convolution.window, {}, {},
                               &WindowAxis::size),
            "a window of the weights' size");
  }

  void operator()(const MatrixProduct& product) const {
    const std::size_t rank = output_.shape.size();
    require(rank >= 2, "at least two axes");
    check_product(product.stage, rank);
    Shape left = input(0).shape;
    Shape right = input(1).shape;
    require(left[rank - 1] == right[rank - 2], "operands of one depth");
    left[rank - 1] = right[rank - 2] = 1;
    require(broadcast_shapes(left, right) == output_.shape, "the shape of the product");
  }

  void operator()(const Map& map) const {
    std::vector<DataType> types;
    for (std::size_t index = 0; index < node_.inputs.size(); ++index) {
      types.push_back(input(index).type);
      require(broadcast_shapes(input(index).shape, output_.shape) == output_.shape,
              "inputs that broadcast to the output");
    }
    require(checked_type(map.expression, types) == output_.type, "a value of the output's type");
  }

  void operator()(const Pool& pool) const {
    check_reduction(pool.reduction);
    require(output_.shape.size() == pool.window.size() + 2 &&
                pool.counted_padding.size() == pool.window.size(),
            "a window and counted padding for each spatial axis");
    require(output_.shape[0] == input(0).shape[0] && output_.shape[1] == input(0).shape[1],
            "batches and channels that agree");
  }

  void operator()(const Reduce& reduce) const {
    check_reduction(reduce.reduction);
    require(broadcast_shapes(input(0).shape, output_.shape) == input(0).shape,
            "axes that are kept or reduced to 1");
  }

  void operator()(const Softmax& softmax) const {
    check_ranks(1, output_.shape.size());
    require(input(0).shape == output_.shape && has_axis(softmax.axis), "one shape with that axis");
    require(checked_type(softmax.before, {input(0).type}) == DataType::f32 &&
                checked_type(softmax.after, {DataType::f32}) == output_.type,
            "conversions to and from f32");
  }

  void operator()(const Reshape& /*reshape*/) const {
    require(node_.inputs.size() == 1 && byte_count(input(0)) == byte_count(output_),
            "one input of the output's size");
  }

  void operator()(const Transpose& transpose) const {
    check_ranks(1, transpose.permutation.size());
    Shape sorted = transpose.permutation;
    std::ranges::sort(sorted);
    for (std::int64_t axis = 0; axis < std::ssize(sorted); ++axis) {
      require(sorted[axis] == axis, "a permutation");
    }
    require(permuted(input(0).shape, transpose.permutation) == output_.shape, "a permuted shape");
  }

  void operator()(const Slice& slice) const {
    check_ranks(1, slice.start.size());
    require(slice.step.size() == slice.start.size(), "a step for each axis");
  }

  void operator()(const Concat& concat) const {
    check_ranks(node_.inputs.size(), output_.shape.size());
    require(has_axis(concat.axis), "an axis of the output");
    std::int64_t total = 0;
    for (std::size_t index = 0; index < node_.inputs.size(); ++index) {
      Shape shape = input(index).shape;
      total += shape[concat.axis];
      shape[concat.axis] = output_.shape[concat.axis];
      require(shape == output_.shape, "inputs that differ only along the axis");
    }
    require(total == output_.shape[concat.axis], "inputs that fill the output");
  }

  void operator()(const Gather& gather) const {
    require(node_.inputs.size() == 2 && has_axis(gather.axis), "two inputs and an axis");
    Shape table = input(0).shape;
    require(table.size() == output_.shape.size() && input(1).shape.size() == table.size(),
            "inputs of the output's rank");
    require(input(0).type == output_.type && input(1).type == DataType::i32,
            "a table of the output's type, and i32 indices");
    table[gather.axis] = 1;
    require(broadcast_shapes(table, input(1).shape) == output_.shape, "the shape of the indices");
  }

  void operator()(const Attention& attention) const {
    require(node_.inputs.size() >= kAttentionOperands, "queries, keys and values");
    check_ranks(node_.inputs.size(), 5);
    const Shape& q = input(0).shape;
    const std::int64_t keys = input(1).shape[3];
    const std::int64_t channels = output_.shape[4];
    require(input(1).shape == Shape{q[0], q[1], 1, keys, q[4]} &&
                input(2).shape == Shape{q[0], q[1], 1, keys, channels} &&
                output_.shape == Shape{q[0], q[1], q[2], q[3], channels},
            "heads, keys and channels that agree");
    const Shape scores{q[0], q[1], q[2], q[3], keys};
    std::vector<DataType> types{attention.product_type};
    for (std::size_t index = kAttentionOperands; index < node_.inputs.size(); ++index) {
      types.push_back(input(index).type);
      require(broadcast_shapes(input(index).shape, scores) == scores,
              "inputs that broadcast to the scores");
    }
    require(checked_type(attention.score, types) == DataType::f32, "scores of f32");
    const auto agree = [](DataType left, DataType right) {
      return is_float(left) ? is_float(right) : is_narrow_integer(left) && is_8_bit(right);
    };
    require(agree(input(0).type, input(1).type) &&
                agree(checked_type(attention.weight, {DataType::f32}), input(2).type),
            "products of floats, or of integers with 8-bit keys or values");
  }

  void operator()(const Append& /*append*/) const {
    check_ranks(1, 5);
    Shape shape = input(0).shape;
    shape[3] = std::max(shape[3], output_.shape[3]);
    require(shape == output_.shape, "a cache with room for the rows");
  }

  void operator()(const Scatter& scatter) const {
    check_ranks(3, output_.shape.size());
    require(has_axis(scatter.axis), "an axis");
    Shape updates = output_.shape;
    updates[scatter.axis] = input(1).shape[scatter.axis];
    require(broadcast_shapes(input(0).shape, output_.shape) == output_.shape &&
                broadcast_shapes(input(1).shape, updates) == updates &&
                broadcast_shapes(input(2).shape, updates) == updates,
            "data, indices and updates that broadcast");
    require(input(1).type == DataType::i32 && scatter.reducer != Reducer::mean,
            "i32 indices, and no mean");
  }

  void operator()(const Greatest& /*greatest*/) const {
    check_ranks(1, 2);
    require(input(0).type == DataType::i64 && output_.type == DataType::i64 &&
                input(0).shape[0] == output_.shape[0] && input(0).shape[1] >= output_.shape[1],
            "rows of enough i64 keys");
  }

  void operator()(const Recurrent& recurrent) const {
    check_ranks(node_.inputs.size(), 3);
    require(recurrent.states < std::ssize(recurrent.updates),
            "a product and an update of each state");
    std::vector<DataType> types;
    for (std::size_t index = 0; index < node_.inputs.size(); ++index) {
      types.push_back(is_float(input(index).type) ? DataType::f32 : input(index).type);
    }
    for (const StepUpdate& update : recurrent.updates) {
      std::vector<DataType> read;
      for (const StepOperand& operand : update.operands) {
        require(operand.value < std::ssize(types), "operands that are earlier values");
        read.push_back(types[operand.value]);
      }
      if (const auto* map = std::get_if<Map>(&update.operation)) {
        require(checked_type(map->expression, read) == DataType::f32, "updates of f32");
      } else {
        const DataType weights = input(update.operands[1].value).type;
        require(weights == output_.type || is_8_bit(weights),
                "weights of 8 bits or of the output's type");
      }
      types.push_back(DataType::f32);
    }
  }

 private:
  void require(bool holds, const char* rule) const { ensure(holds, node_.name, rule); }

  [[nodiscard]] const Tensor& input(std::size_t index) const {
    return graph_.tensors[node_.inputs[index]];
  }

  [[nodiscard]] bool has_axis(std::int64_t axis) const {
    return axis >= 0 && axis < std::ssize(output_.shape);
  }

  void check_ranks(std::size_t inputs, std::size_t rank) const {
    require(node_.inputs.size() == inputs, "another number of inputs");
    require(output_.shape.size() == rank, "an output of another rank");
    for (std::size_t index = 0; index < inputs; ++index) {
      require(input(index).shape.size() == rank, "inputs of the output's rank");
    }
  }

  void check_product(const ProductStage& stage, std::size_t rank) const {
    if (stage.block_channels > 0) {
      check_blocks(stage.block_channels, rank);
    } else {
      check_ranks(2, rank);
    }
    const bool is_integer = !is_float(input(0).type);
    require(is_integer ? is_narrow_integer(input(0).type) && is_8_bit(input(1).type)
                       : input(0).type == input(1).type || is_8_bit(input(1).type),
            "an input of floats or of 8 or 16 bits, and weights of 8 bits or its float type");
    require(is_float(output_.type) || is_narrow_integer(output_.type) ||
                (is_8_bit(input(0).type) && output_.type == DataType::i32),
            "an output type that a product can give");
    const std::size_t columns = output_.shape[column_axis(node_.operation, rank)];
    require(stage.scale.size() == columns && stage.weight_zero.size() == columns &&
                stage.integer_bias.size() == (is_integer ? columns : 0) &&
                stage.float_bias.size() == (is_integer ? 0 : columns),
            "a scale, zero point and bias for each column");
  }

  void check_blocks(std::int64_t block_channels, std::size_t rank) const {
    require(node_.inputs.size() >= 3 && input(0).shape.size() == rank &&
                input(1).shape.size() == rank && is_8_bit(input(1).type) &&
                is_float(input(2).type) && input(2).type == input(0).type,
            "integer weights, with scales of the input's type");
    const Shape blocks{(input(0).shape.back() + block_channels - 1) / block_channels,
                       output_.shape.back()};
    for (std::size_t index = 2; index < node_.inputs.size(); ++index) {
      require(input(index).shape == blocks, "a scale and zero point for each block");
    }
  }

  void check_reduction(const Reduction& reduction) const {
    check_ranks(1, output_.shape.size());
    const DataType type = checked_type(reduction.before, {input(0).type});
    require(type == DataType::f32 || type == DataType::i32 || type == DataType::i64 ||
                (reduction.reducer >= Reducer::minimum && !is_float(type)),
            "a reduction in a wide type");
    const DataType reduced = reduction.reducer == Reducer::mean ? DataType::f32 : type;
    require(checked_type(reduction.after, {reduced}) == output_.type,
            "a value of the output's type");
  }

  void check_term(const Term& term, const std::vector<DataType>& earlier) const {
    using enum Function;
    const int count = operand_count(term.function);
    std::vector<DataType> types;
    for (int index = 0; index < 3; ++index) {
      const int operand = term.operands[index];
      require(index < count ? operand >= 0 && operand < std::ssize(earlier) : operand < 0,
              "operands that are earlier terms");
      types.push_back(index < count ? earlier[operand] : term.type);
    }
    if (term.function == lookup) {
      require(is_8_bit(types[0]) ? std::ssize(term.table) == 256 * size_of(term.type)
                                 : types[0] == DataType::i32 && !term.table.empty(),
              "an 8-bit index and a table of 256 elements, or an i32 index");
    } else if (term.function == ordinal) {
      require(types[0] == DataType::f32 && term.type == DataType::i32, "an i32 from an f32");
    } else if (term.function >= less && term.function <= equal) {
      require(term.type == DataType::mask && types[0] == types[1], "a comparison of like types");
    } else if (term.function > convert) {
      require(types[0] == (term.function == select ? DataType::mask : term.type) &&
                  types[1] == term.type && types[2] == term.type,
              "operands of the term's type");
    }
    require(term.function <= convert || !is_float(types[1]) || types[1] == DataType::f32,
            "floats that are computed on as f32");
  }

  [[nodiscard]] DataType checked_type(const Expression& expression,
                                      const std::vector<DataType>& inputs) const {
    std::vector<DataType> types;
    for (const Term& term : expression.terms) {
      require(term.function != Function::input ||
                  (term.integer >= 0 && term.integer < std::ssize(inputs) &&
                   inputs[term.integer] == term.type),
              "input terms of their tensors' types");
      check_term(term, types);
      types.push_back(term.type);
    }
    return result_type(expression, inputs[0]);
  }

  const Graph& graph_;
  const Node& node_;
  const Tensor& output_;
};

}  // namespace

void check_graph(const Graph& graph) {
  std::vector<bool> defined;
  for (const Tensor& tensor : graph.tensors) {
    ensure(std::ranges::all_of(tensor.shape, [](std::int64_t extent) { return extent > 0; }) ||
               (tensor.is_constant && element_count(tensor.shape) == 0),
           tensor.name, "positive extents, unless it is a constant");
    ensure(!tensor.data || std::ssize(*tensor.data) == byte_count(tensor), tensor.name,
           "data of the tensor's size");
    defined.push_back(tensor.is_constant);
  }
  const auto exists = [&](TensorId id) { return id >= 0 && id < std::ssize(defined); };
  const auto is_defined = [&](TensorId id) { return exists(id) && defined[id]; };
  const auto define = [&](TensorId id, const std::string& subject) {
    ensure(exists(id) && !defined[id], subject, "a tensor that is defined once");
    defined[id] = true;
  };
  for (const TensorId input : graph.inputs) {
    define(input, "the inputs");
  }
  std::vector<bool> is_static;  // constant, or will be once constants are folded
  for (const Tensor& tensor : graph.tensors) {
    is_static.push_back(tensor.is_constant);
  }
  std::unordered_set<std::string_view> names;
  for (const Node& node : graph.nodes) {
    ensure(names.insert(node.name).second, node.name, "a unique name");
    ensure(!node.inputs.empty() && std::ranges::all_of(node.inputs, is_defined), node.name,
           "inputs that are defined earlier");
    define(node.output, node.name);
    is_static[node.output] =
        std::ranges::all_of(node.inputs, [&](TensorId id) { return is_static[id]; });
    for (const TensorId input : node.inputs) {
      ensure(element_count(graph.tensors[input].shape) > 0, node.name, "inputs with elements");
      ensure(!is_movement(node.operation) ||
                 graph.tensors[input].type == graph.tensors[node.output].type,
             node.name, "inputs of the output's type");
    }
    std::visit(NodeChecker(graph, node), node.operation);
    ensure(!std::holds_alternative<Convolution>(node.operation) || is_static[node.inputs[1]],
           node.name, "constant weights");
  }
  ensure(std::ranges::all_of(graph.outputs, is_defined), "the outputs", "tensors that are defined");
  const std::vector<int> uses = count_uses(graph);
  for (const Node& node : graph.nodes) {
    ensure(uses[node.output] > 0, node.name, "a result that is used");
  }
}

}  // namespace vnpu::compiler
