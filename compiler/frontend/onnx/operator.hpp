#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/frontend/onnx/graph_builder.hpp"

// The interface that each ONNX operator implements, and the table of all operators.

namespace vnpu::compiler {

struct OnnxNode;

/// The definition of one supported ONNX operator.
struct OnnxOperator {
  const char* name;  // outside the default domain: "domain.Name"
  int least_inputs;
  int most_inputs;
  std::string attributes;  // that it reads, separated by spaces; see also attribute_rules.hpp
  const char* constraint;  // its restrictions, for errors and docs; empty if it has none
  std::function<void(OnnxNode&)> import;
  bool takes_sequences = false;  // as inputs; see GraphBuilder::add_sequence
};

using OnnxOperators = std::vector<OnnxOperator>;

inline constexpr int kAnyNumber = 1 << 30;
inline constexpr TensorId kOmitted = -1;

/// A branch, or the body of a loop.
struct Subgraph {
  /// Adds its operations for these inputs, and gives its outputs.
  std::function<std::vector<TensorId>(const std::vector<TensorId>& inputs)> import;
  /// Throws InputError if that many more imports would pass kUnrollingLimit.
  std::function<void(std::int64_t trips)> require_room;
  int first_input_rank = 0;  // as it is declared
};

/// A list of strings is stored as one string, separated by spaces.
using Attribute = std::variant<std::monostate, std::int64_t, float, std::string, Shape,
                               std::vector<float>, Tensor, Subgraph>;

/// An ONNX node, as passed to its operator's `import`. Errors are InputErrors, to which the
/// importer adds the node's name.
struct OnnxNode {
  GraphBuilder& build;
  const OnnxOperator& definition;
  std::int64_t opset = 0;
  std::vector<TensorId> inputs;
  std::map<std::string, Attribute, std::less<>> attributes;
  std::vector<TensorId> outputs;  // at least one; the operator fills in those that it supports

  [[nodiscard]] bool has_input(std::size_t index) const;
  [[nodiscard]] TensorId input(std::size_t index) const;
  [[nodiscard]] TensorId float_input(std::size_t index) const;
  /// An input of any type except mask.
  [[nodiscard]] TensorId number_input(std::size_t index) const;
  /// The compile-time values of an input that determines a shape.
  [[nodiscard]] Shape integers_from(std::size_t index) const;
  /// A list that was an attribute in old opsets and is an input in later ones.
  [[nodiscard]] std::optional<Shape> list(std::string_view name, std::size_t index) const;

  [[nodiscard]] bool has(std::string_view name) const { return attributes.contains(name); }
  /// Without a fallback the attribute is required.
  [[nodiscard]] std::int64_t integer(std::string_view name,
                                     std::optional<std::int64_t> fallback = {}) const;
  [[nodiscard]] float real(std::string_view name, std::optional<float> fallback = {}) const;
  [[nodiscard]] std::string text(std::string_view name, std::optional<std::string> fallback) const;
  [[nodiscard]] Shape integers(std::string_view name, std::optional<Shape> fallback = {}) const;
  [[nodiscard]] std::vector<float> reals(std::string_view name) const;

  /// Unless `is_supported`, throws an InputError that names `feature` and quotes the operator's
  /// constraint.
  void require_support(bool is_supported, std::string_view feature) const;
  /// Reads an attribute that names the type of a step which is always computed in f32, and reports
  /// any other choice.
  void note_step_type(std::string_view name) const;

  void give(TensorId result) { outputs[0] = result; }
  /// The first outputs, as far as the node has them.
  void give_all(const std::vector<TensorId>& results);
};

/// Throws InputError unless `is_valid`. Use it for nodes that violate the ONNX standard.
void require_valid(bool is_valid, std::string_view complaint);

/// Maps an axis from -rank .. rank - 1 to 0 .. rank - 1.
std::int64_t normalise_axis(std::int64_t axis, std::int64_t rank);
/// Also refuses an axis that is repeated.
Shape normalise_axes(Shape axes, std::int64_t rank);

// The groups of operators, a file each in operators/.
OnnxOperators activation_operators();
OnnxOperators arithmetic_operators();
OnnxOperators attention_operators();
OnnxOperators bit_operators();
OnnxOperators block_operators();
OnnxOperators constant_operators();
OnnxOperators control_operators();
OnnxOperators dynamic_quantisation_operators();
OnnxOperators einsum_operators();
OnnxOperators expert_operators();
OnnxOperators filtering_operators();
OnnxOperators fourier_operators();
OnnxOperators fused_product_operators();
OnnxOperators fused_transformer_operators();
OnnxOperators grid_sampling_operators();
OnnxOperators grouped_product_operators();
OnnxOperators indexing_operators();
OnnxOperators loop_operators();
OnnxOperators loss_operators();
OnnxOperators microsoft_operators();
OnnxOperators multi_head_attention_operators();
OnnxOperators normalisation_operators();
OnnxOperators overlap_add_operators();
OnnxOperators pooling_operators();
OnnxOperators power_operators();
OnnxOperators product_operators();
OnnxOperators quantisation_operators();
OnnxOperators quantised_table_operators();
OnnxOperators ranking_operators();
OnnxOperators recurrent_operators();
OnnxOperators reduction_operators();
OnnxOperators region_pooling_operators();
OnnxOperators reshaping_operators();
OnnxOperators resize_operators();
OnnxOperators sequence_operators();
OnnxOperators slicing_operators();
OnnxOperators spectral_constant_operators();
OnnxOperators transposed_convolution_operators();
OnnxOperators trigonometric_operators();

/// By name.
const std::map<std::string, OnnxOperator>& onnx_operators();

}  // namespace vnpu::compiler
