#include "compiler/frontend/onnx/graph_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/analysis/reference/work.hpp"
#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/ir/graph/text.hpp"
#include "spec/support/quantity.hpp"

namespace vnpu::compiler {
namespace {

/// `given` itself if `type` cannot hold all its values.
Tensor losslessly_as(const Tensor& given, DataType type) {
  const auto converted = [](const Tensor& from, DataType to) {
    return is_float(from.type) || is_float(to)
               ? constant_from_reals(to, from.shape, reals_of(from))
               : constant_from_integers(to, from.shape, integers_of(from));
  };
  if (given.type == type) {
    return given;
  }
  const Tensor result = converted(given, type);
  const bool is_same =
      reals_of(result) == reals_of(given) && *converted(result, given.type).data == *given.data;
  return is_same ? result : given;
}

}  // namespace

bool GraphBuilder::is_known(TensorId id) const {
  return is_static(id) && !graph_.tensors[id].is_external;
}

bool GraphBuilder::is_given(TensorId id) const {
  const Tensor& tensor = graph_.tensors[id];
  const auto given = given_.find(tensor.name);
  return given != given_.end() && std::ranges::count(graph_.inputs, id) > 0 &&
         losslessly_as(given->second, tensor.type).type == tensor.type;
}

bool GraphBuilder::is_4_bit(TensorId id) const {
  while (const Node* node = producer(id)) {
    const auto* map = std::get_if<Map>(&node->operation);
    const bool expands = map != nullptr && map->expression.terms.empty();
    if (!expands && !copies_elements(node->operation)) {
      break;
    }
    id = node->inputs[0];
  }
  return graph_.tensors[id].is_4_bit;
}

void GraphBuilder::load_source(TensorId id) {
  Tensor& tensor = graph_.tensors[id];
  if (!tensor.is_constant) {
    if (std::ranges::count(graph_.inputs, id) == 0) {  // it stands in for a refused node's result
      throw InputError(fmt::format("a shape follows the data of '{}'", tensor.name));
    }
    const auto given = given_.find(tensor.name);
    if (given == given_.end()) {
      throw InputValueNeeded(
          fmt::format("a shape depends on the value of input '{0}'; give it with --input {0}=FILE",
                      tensor.name));
    }
    const Tensor value = losslessly_as(given->second, tensor.type);
    if (value.type != tensor.type || element_count(value.shape) != element_count(tensor.shape)) {
      throw InputError(fmt::format("input '{}' decides a shape and must be {}, not {}", tensor.name,
                                   format_type(tensor), format_type(given->second)));
    }
    tensor.is_constant = true;
    tensor.data = value.data;
    origins_[id].is_static = true;
    std::erase(graph_.inputs, id);
    graph_.bound_inputs.push_back(tensor.name);
  }
  if (!tensor.data) {
    throw InputError(
        fmt::format("a shape depends on '{}', whose data is absent; restore it, or save the "
                    "model with its small tensors inline (size_threshold=1024)",
                    tensor.name));
  }
  origins_[id].value = tensor.data;
}

void GraphBuilder::evaluate_node(const Node& node, const std::vector<Tensor>& inputs) {
  Tensor& tensor = graph_.tensors[node.output];
  require_quick_to_fold(graph_, node);
  evaluated_bytes_ += byte_count(tensor);
  if (evaluated_bytes_ > kShapeValueByteLimit) {
    throw InputError(fmt::format("the values that decide shapes and branches take more than {}",
                                 format_bytes(kShapeValueByteLimit)));
  }
  origins_[node.output].value = std::make_shared<Bytes>(evaluate(node.operation, inputs, tensor));
  origins_[node.output].is_static = true;
  tensor.is_external = std::ranges::any_of(inputs, &Tensor::is_external);
}

Tensor GraphBuilder::value(TensorId id) {
  const auto with_value = [&](TensorId wanted) {
    Tensor tensor = graph_.tensors[wanted];
    tensor.data = origins_[wanted].value;
    return tensor;
  };
  const Node* product = nullptr;  // of the model's inputs, on the way to `id`
  for (std::vector<TensorId> pending{id}; !pending.empty();) {
    const TensorId next = pending.back();
    const Tensor& tensor = graph_.tensors[next];
    if (origins_[next].value) {
      pending.pop_back();
    } else if (element_count(tensor.shape) > kShapeValueLimit) {
      throw InputError(fmt::format("a shape depends on '{}', {}, which has more than {} elements",
                                   tensor.name, format_type(tensor), kShapeValueLimit));
    } else if (origins_[next].node < 0) {
      if (product != nullptr && !tensor.is_constant && !given_.contains(tensor.name)) {
        throw InputError(fmt::format("a shape follows the data of '{}', through node '{}'",
                                     tensor.name, product->name));
      }
      load_source(next);
    } else {
      const Node& node = graph_.nodes[origins_[next].node];
      if (product == nullptr && is_product(node.operation) && !is_static(next)) {
        product = &node;
      }
      std::vector<Tensor> inputs;
      for (const TensorId input : node.inputs) {
        origins_[input].value ? inputs.push_back(with_value(input)) : pending.push_back(input);
      }
      if (inputs.size() == node.inputs.size()) {
        evaluate_node(node, inputs);
      }
    }
  }
  if (product != nullptr && !std::exchange(has_evaluated_data_, true)) {
    graph_.assumptions.push_back(fmt::format(
        "A shape follows the data through node '{}', so the compiler ran that part of the model "
        "itself, and the cycles leave it out. To time it, cut the model there with --to.",
        product->name));
  }
  return with_value(id);
}

TensorId GraphBuilder::add(Tensor tensor) {
  check_shape(tensor.shape);
  if (tensor.name.empty()) {
    tensor.name = fmt::format("{}:{}", node_name_, graph_.tensors.size());
  }
  origins_.push_back({.is_static = tensor.is_constant});
  return add_tensor(graph_, std::move(tensor));
}

TensorId GraphBuilder::scalar(DataType type, double value) {
  return add(constant_from_reals(type, {}, {static_cast<float>(value)}));
}

TensorId GraphBuilder::emit(Operation operation, std::vector<TensorId> inputs, DataType type,
                            Shape shape) {
  if (std::ssize(graph_.nodes) >= kNodeLimit) {
    throw InputError(fmt::format("the model needs more than {} operations", kNodeLimit));
  }
  const TensorId output = add({.type = type, .shape = std::move(shape)});
  Tensor& tensor = graph_.tensors[output];
  bool is_empty = element_count(tensor.shape) == 0;
  origins_[output] = {static_cast<int>(graph_.nodes.size()), true};
  for (const TensorId input : inputs) {
    is_empty |= element_count(graph_.tensors[input].shape) == 0;
    origins_[output].is_static &= is_static(input);
    tensor.is_external |= graph_.tensors[input].is_external;
  }
  tensor.is_external &= is_static(output);
  if (element_count(tensor.shape) == 0) {
    // An empty list of shape arithmetic, or an empty part of a tensor, needs no operation.
    tensor = {tensor.name, type, tensor.shape, true, std::make_shared<Bytes>()};
    origins_[output] = {.is_static = true};
    return output;
  }
  if (is_empty) {  // a sum of no products is 0, and a Slice of nothing is all padding
    const auto* slice = std::get_if<Slice>(&operation);
    if (slice == nullptr && !is_product(operation)) {
      throw InputError("it selects from a tensor that has no elements");
    }
    origins_[output] = {};
    const Shape result = tensor.shape;
    return expand(add(constant_from_integers(type, {}, {slice != nullptr ? slice->fill : 0})),
                  result);
  }
  graph_.nodes.push_back(
      {node_name_, {node_name_}, std::move(operation), std::move(inputs), output});
  return output;
}

TensorId GraphBuilder::add_sequence(std::vector<TensorId> tensors) {
  listed_tensors_ += std::ssize(tensors);
  if (listed_tensors_ > kSequenceLimit) {
    throw InputError(fmt::format("the model's sequences list over {} tensors", kSequenceLimit));
  }
  sequences_.push_back(std::move(tensors));
  return kFirstSequence - static_cast<TensorId>(sequences_.size() - 1);
}

std::vector<TensorId> GraphBuilder::sequence(TensorId id) const {
  if (id == kEmptyOptional) {
    throw InputError("it needs a sequence, but is given an empty optional");
  }
  if (!is_sequence(id)) {
    throw InputError(fmt::format("'{}' is a tensor, not a sequence", graph_.tensors[id].name));
  }
  return sequences_[kFirstSequence - id];
}

TensorId GraphBuilder::reshape(TensorId input, Shape shape) {
  check_shape(shape);
  if (element_count(shape) != element_count(this->shape(input))) {
    throw InputError(fmt::format("cannot reshape {} to {}", format_shape(this->shape(input)),
                                 format_shape(shape)));
  }
  return shape == this->shape(input) ? input
                                     : emit(Reshape{}, {input}, type(input), std::move(shape));
}

TensorId GraphBuilder::transpose(TensorId input, const Shape& permutation) {
  const Shape from = shape(input);
  Shape moved = permutation;
  std::erase_if(moved, [&](std::int64_t axis) { return from[axis] == 1; });
  return std::ranges::is_sorted(moved)
             ? reshape(input, permuted(from, permutation))
             : emit(Transpose{permutation}, {input}, type(input), permuted(from, permutation));
}

TensorId GraphBuilder::slice(TensorId input, std::int64_t axis, std::int64_t start,
                             std::int64_t count, std::int64_t step) {
  Shape result = shape(input);
  if (start == 0 && step == 1 && count == result[axis]) {
    return input;
  }
  Slice operation{Shape(result.size(), 0), Shape(result.size(), 1)};
  operation.start[axis] = start;
  operation.step[axis] = step;
  result[axis] = count;
  return emit(std::move(operation), {input}, type(input), std::move(result));
}

TensorId GraphBuilder::concat(std::vector<TensorId> inputs, std::int64_t axis) {
  const TensorId first = inputs.at(0);
  Shape result = shape(first);
  result[axis] = 0;
  for (const TensorId input : inputs) {
    require_same_type(first, input);
    const Shape part = shape(input);
    Shape expected = result;
    expected[axis] = part.size() == result.size() ? part[axis] : 0;
    if (part != expected) {
      throw InputError(fmt::format("cannot join {} and {} along axis {}",
                                   format_shape(shape(first)), format_shape(part), axis));
    }
    result[axis] += part[axis];
  }
  std::erase_if(inputs, [&](TensorId input) { return shape(input)[axis] == 0; });
  return inputs.size() == 1 ? inputs[0]
                            : emit(Concat{axis}, std::move(inputs), type(first), std::move(result));
}

TensorId GraphBuilder::expand(TensorId input, const Shape& shape) {
  check_shape(shape);
  return element_count(shape) == element_count(this->shape(input))
             ? reshape(input, shape)
             : emit(Map{}, {input}, type(input), shape);
}

TensorId GraphBuilder::along_axis(TensorId vector, std::int64_t axis, std::int64_t rank) {
  Shape result(rank, 1);
  result[axis] = element_count(shape(vector));
  return reshape(vector, std::move(result));
}

TensorId GraphBuilder::map(Expression expression, std::vector<TensorId> inputs) {
  Shape result;
  for (const TensorId input : inputs) {
    const std::optional<Shape> wider = broadcast_shapes(result, shape(input));
    if (!wider) {
      throw InputError(fmt::format("shapes {} and {} do not broadcast", format_shape(result),
                                   format_shape(shape(input))));
    }
    result = *wider;
  }
  const DataType value_type = result_type(expression, type(inputs[0]));
  return emit(Map{std::move(expression)}, std::move(inputs), value_type, std::move(result));
}

TensorId GraphBuilder::map(const std::vector<TensorId>& inputs,
                           const std::function<Formula(const Formulas&)>& build) {
  ExpressionBuilder builder;
  Formulas operands;
  std::optional<DataType> float_type;
  for (const TensorId input : inputs) {
    operands.push_back(builder.input(static_cast<int>(operands.size()), type(input)).widened());
    if (!float_type && is_float(type(input))) {
      float_type = type(input);
    }
  }
  const Formula result = build(operands);
  return map(
      builder.finish(is_float(result.type()) && float_type ? result.as(*float_type) : result),
      inputs);
}

TensorId GraphBuilder::binary(Function function, TensorId left, TensorId right) {
  require_same_type(left, right);
  return map(binary_expression(function, type(left)), {left, right});
}

TensorId GraphBuilder::convert(TensorId input, DataType type) {
  const DataType from = this->type(input);
  if (from == type) {
    return input;
  }
  ExpressionBuilder builder;
  const Formula value = builder.input(0, from).widened();
  return map(builder.finish((is_float(type) ? value.as(DataType::f32) : value).as(type)), {input});
}

void GraphBuilder::require_same_type(TensorId left, TensorId right) const {
  if (type(left) != type(right)) {
    throw InputError(fmt::format("'{}' is {} and '{}' is {}, but they must have one type",
                                 graph_.tensors[left].name, name_of(type(left)),
                                 graph_.tensors[right].name, name_of(type(right))));
  }
}

}  // namespace vnpu::compiler
