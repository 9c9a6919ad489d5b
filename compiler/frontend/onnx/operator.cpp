#include "compiler/frontend/onnx/operator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/onnx/attribute_rules.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

template <typename Value>
Value attribute_or(const OnnxNode& node, std::string_view name, std::optional<Value> fallback,
                   const char* kind) {
  const auto found = node.attributes.find(name);
  if (found == node.attributes.end() && fallback) {
    return *std::move(fallback);
  }
  if (found == node.attributes.end() || !std::holds_alternative<Value>(found->second)) {
    throw InputError(fmt::format("attribute '{}' must be given as {}", name, kind));
  }
  return std::get<Value>(found->second);
}

TensorId typed_input(const OnnxNode& node, std::size_t index, bool (*is_allowed)(DataType),
                     const char* kind) {
  const DataType type = node.build.type(node.input(index));
  if (!is_allowed(type)) {
    throw InputError(
        fmt::format("input {} is {}; only {} are supported", index, name_of(type), kind));
  }
  return node.input(index);
}

}  // namespace

bool OnnxNode::has_input(std::size_t index) const {
  return index < inputs.size() && inputs[index] != kOmitted;
}

TensorId OnnxNode::input(std::size_t index) const {
  if (!has_input(index)) {
    throw InputError(fmt::format("input {} is missing", index));
  }
  return inputs[index];
}

TensorId OnnxNode::float_input(std::size_t index) const {
  return typed_input(*this, index, is_float, "floats");
}

TensorId OnnxNode::number_input(std::size_t index) const {
  return typed_input(
      *this, index, [](DataType type) { return type != DataType::mask; }, "numbers");
}

Shape OnnxNode::integers_from(std::size_t index) const {
  return integers_of(build.value(typed_input(
      *this, index, [](DataType type) { return !is_float(type); }, "integers")));
}

std::optional<Shape> OnnxNode::list(std::string_view name, std::size_t index) const {
  if (has_input(index)) {
    return integers_from(index);
  }
  return has(name) ? std::optional(integers(name)) : std::nullopt;
}

std::int64_t OnnxNode::integer(std::string_view name, std::optional<std::int64_t> fallback) const {
  return attribute_or(*this, name, fallback, "an integer");
}

float OnnxNode::real(std::string_view name, std::optional<float> fallback) const {
  return attribute_or(*this, name, fallback, "a float");
}

std::string OnnxNode::text(std::string_view name, std::optional<std::string> fallback) const {
  return attribute_or(*this, name, std::move(fallback), "a string");
}

Shape OnnxNode::integers(std::string_view name, std::optional<Shape> fallback) const {
  return attribute_or(*this, name, std::move(fallback), "a list of integers");
}

std::vector<float> OnnxNode::reals(std::string_view name) const {
  return attribute_or<std::vector<float>>(*this, name, {}, "a list of floats");
}

void OnnxNode::require_support(bool is_supported, std::string_view feature) const {
  if (!is_supported) {
    throw InputError(fmt::format("{} is not supported. {}", feature, definition.constraint));
  }
}

void OnnxNode::note_step_type(std::string_view name) const {
  constexpr std::int64_t kOnnxFloat = 1;
  if (const std::int64_t code = integer(name, kOnnxFloat); code != kOnnxFloat) {
    (code == kOnnxDouble ? build.graph().narrowings : build.graph().assumptions)
        .push_back(fmt::format("Node '{}' has {}={}, but that step is computed in f32.",
                               build.node_name(), name, code));
  }
}

void OnnxNode::give_all(const std::vector<TensorId>& results) {
  std::copy_n(results.begin(), std::min(results.size(), outputs.size()), outputs.begin());
}

void require_valid(bool is_valid, std::string_view complaint) {
  if (!is_valid) {
    throw InputError(std::string(complaint));
  }
}

std::int64_t normalise_axis(std::int64_t axis, std::int64_t rank) {
  if (axis < -rank || axis >= rank) {
    throw InputError(fmt::format("axis {} is out of range for {} axes", axis, rank));
  }
  return axis < 0 ? axis + rank : axis;
}

Shape normalise_axes(Shape axes, std::int64_t rank) {
  std::vector<bool> seen(rank);
  for (std::int64_t& axis : axes) {
    axis = normalise_axis(axis, rank);
    require_valid(!seen[axis], fmt::format("axis {} is named twice", axis));
    seen[axis] = true;
  }
  return axes;
}

const std::map<std::string, OnnxOperator>& onnx_operators() {
  static const auto table = [] {
    std::map<std::string, OnnxOperator> all;
    for (const auto group : {activation_operators,
                             arithmetic_operators,
                             attention_operators,
                             bit_operators,
                             block_operators,
                             constant_operators,
                             control_operators,
                             dynamic_quantisation_operators,
                             einsum_operators,
                             expert_operators,
                             filtering_operators,
                             fourier_operators,
                             fused_product_operators,
                             fused_transformer_operators,
                             grid_sampling_operators,
                             grouped_product_operators,
                             indexing_operators,
                             loop_operators,
                             loss_operators,
                             microsoft_operators,
                             multi_head_attention_operators,
                             normalisation_operators,
                             overlap_add_operators,
                             pooling_operators,
                             power_operators,
                             product_operators,
                             quantisation_operators,
                             quantised_table_operators,
                             ranking_operators,
                             recurrent_operators,
                             reduction_operators,
                             region_pooling_operators,
                             reshaping_operators,
                             resize_operators,
                             sequence_operators,
                             slicing_operators,
                             spectral_constant_operators,
                             transposed_convolution_operators,
                             trigonometric_operators}) {
      for (const OnnxOperator& definition : group()) {
        all.emplace(definition.name, with_attribute_rules(definition));
      }
    }
    return all;
  }();
  return table;
}

}  // namespace vnpu::compiler
