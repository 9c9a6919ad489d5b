// A sequence is a list of tensors that exists only while the model is imported.

#include <fmt/core.h>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/subgraphs.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// Input `index` as a position among `length` tensors, or the one after them if `may_follow`.
std::int64_t sequence_position(const OnnxNode& node, std::size_t index, std::int64_t length,
                               bool may_follow = false) {
  tensor_input(node, index);
  const Shape given = node.integers_from(index);
  require_valid(
      given.size() == 1 && given[0] >= -length && given[0] < length + (may_follow ? 1 : 0),
      fmt::format("its position must be one number within a sequence of {}", length));
  return given[0] < 0 ? given[0] + length : given[0];
}

Shape sequence_part_sizes(const OnnxNode& node, std::int64_t extent) {
  if (node.has_input(1) && node.build.rank(tensor_input(node, 1)) > 0) {
    return node.integers_from(1);
  }
  const std::int64_t size = node.has_input(1) ? node.integers_from(1)[0] : 1;
  require_valid(size > 0 && extent / size < kNodeLimit,
                fmt::format("it cannot split {} into parts of {}", extent, size));
  Shape sizes(extent / size, size);
  sizes.insert(sizes.end(), extent % size > 0 ? 1 : 0, extent % size);
  return sizes;
}

void import_split_to_sequence(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const TensorId input = tensor_input(node, 0);
  const Shape shape = build.shape(input);
  const std::int64_t axis = normalise_axis(node.integer("axis", 0), std::ssize(shape));
  const bool drops_axis = !node.has_input(1) && node.integer("keepdims", 1) == 0;
  Shape without_axis = shape;
  without_axis.erase(without_axis.begin() + axis);
  const std::string complaint = fmt::format("its sizes do not add up to {}", shape[axis]);
  std::vector<TensorId> parts;
  std::int64_t start = 0;
  for (const std::int64_t size : sequence_part_sizes(node, shape[axis])) {
    require_valid(size >= 0 && size <= shape[axis] - start, complaint);
    const TensorId part = build.slice(input, axis, start, size);
    parts.push_back(drops_axis ? build.reshape(part, without_axis) : part);
    start += size;
  }
  require_valid(start == shape[axis], complaint);
  node.give(build.add_sequence(std::move(parts)));
}

void import_concat_from_sequence(OnnxNode& node) {
  GraphBuilder& build = node.build;
  std::vector<TensorId> parts = build.sequence(node.input(0));
  require_valid(!parts.empty(), "its sequence is empty");
  const std::int64_t added_axes = node.integer("new_axis", 0) != 0 ? 1 : 0;
  const std::int64_t rank = build.rank(parts[0]);
  const std::int64_t axis = normalise_axis(node.integer("axis"), rank + added_axes);
  for (TensorId& part : parts) {
    Shape shape = build.shape(part);
    require_valid(std::ssize(shape) == rank, "its tensors differ in rank");
    shape.insert(shape.begin() + axis, added_axes, 1);
    part = build.reshape(part, shape);
  }
  node.give(build.concat(parts, axis));
}

void import_sequence_construct(OnnxNode& node) {
  std::vector<TensorId> parts;
  for (std::size_t index = 0; index < node.inputs.size(); ++index) {
    parts.push_back(tensor_input(node, index));
  }
  node.give(node.build.add_sequence(std::move(parts)));
}

void import_sequence_at(OnnxNode& node) {
  const std::vector<TensorId> parts = node.build.sequence(node.input(0));
  node.give(parts[sequence_position(node, 1, std::ssize(parts))]);
}

void import_sequence_insert(OnnxNode& node) {
  std::vector<TensorId> parts = node.build.sequence(node.input(0));
  const std::int64_t length = std::ssize(parts);
  const std::int64_t place = node.has_input(2) ? sequence_position(node, 2, length, true) : length;
  parts.insert(parts.begin() + place, tensor_input(node, 1));
  node.give(node.build.add_sequence(std::move(parts)));
}

void import_sequence_erase(OnnxNode& node) {
  std::vector<TensorId> parts = node.build.sequence(node.input(0));
  require_valid(!parts.empty(), "its sequence is empty");
  const std::int64_t length = std::ssize(parts);
  parts.erase(parts.begin() +
              (node.has_input(1) ? sequence_position(node, 1, length) : length - 1));
  node.give(node.build.add_sequence(std::move(parts)));
}

void import_sequence_length(OnnxNode& node) {
  const auto length = static_cast<double>(node.build.sequence(node.input(0)).size());
  node.give(node.build.scalar(DataType::i64, length));
}

}  // namespace

OnnxOperators sequence_operators() {
  constexpr const char* kInner = "A sequence cannot be an input or output of the model.";
  OnnxOperators operators{
      {"SplitToSequence", 1, 2, "axis keepdims", kInner, import_split_to_sequence},
      {"ConcatFromSequence", 1, 1, "axis new_axis", kInner, import_concat_from_sequence},
      {"SequenceConstruct", 1, kAnyNumber, "", kInner, import_sequence_construct},
      {"SequenceEmpty", 0, 0, "", kInner, import_sequence_construct},
      {"SequenceAt", 2, 2, "", "The position decides a shape.", import_sequence_at},
      {"SequenceInsert", 2, 3, "", "The position decides a shape.", import_sequence_insert},
      {"SequenceErase", 1, 2, "", "The position decides a shape.", import_sequence_erase},
      {"SequenceLength", 1, 1, "", kInner, import_sequence_length},
  };
  for (OnnxOperator& definition : operators) {
    definition.takes_sequences = true;
  }
  return operators;
}

}  // namespace vnpu::compiler
