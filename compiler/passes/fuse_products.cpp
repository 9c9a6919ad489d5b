#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>
#include <unordered_map>

#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/quantisation.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/passes/columns.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/rewriter.hpp"
#include "spec/commands/weight_coding.hpp"

namespace vnpu::compiler {
namespace {

/// A bias whose scale is this near to the sums' own was meant to have it.
constexpr double kSameScale = 1e-5;
/// Leaves the other half of 32 bits to the sums.
constexpr double kIntegerBiasLimit = 0x1p30;
/// A bias may be saturated by this much of a step of the result, to keep its product in integers.
constexpr double kNegligibleSteps = 1.0 / 16;

/// For each tensor that is only quantised, perhaps after a clamp, the step of that. Otherwise 0.
std::vector<float> quantisation_steps(const Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  std::vector<float> steps(graph.tensors.size());
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (node.inputs.size() < 2 || uses[node.inputs[0]] != 1) {
      continue;
    }
    const Tensor& operand = graph.tensors[node.inputs[1]];
    const std::optional<Function> function = binary_function_of(graph, node);
    if (function == Function::maximum || function == Function::minimum) {
      steps[node.inputs[0]] = steps[node.output];
    } else if (is_quantise(graph, node) && operand.is_constant && !operand.is_external &&
               element_count(operand.shape) == 1) {
      steps[node.inputs[0]] = reals_of(operand)[0];
    }
  }
  return steps;
}

Replacement make_integer_product(Rewriter& rewriter, const Node& node) {
  const Node* input = rewriter.dequantiser(node.inputs[0]);
  const Node* weights = rewriter.dequantiser(node.inputs[1]);
  if (input == nullptr || weights == nullptr || !rewriter.is_per_tensor(*input)) {
    return std::nullopt;
  }
  const Tensor values = rewriter.tensor(weights->inputs[0]);
  const Tensor scales = rewriter.tensor(weights->inputs[1]);
  const Tensor zeros = rewriter.tensor(weights->inputs[2]);
  if (!is_narrow_integer(rewriter.tensor(input->inputs[0]).type) || !is_8_bit(values.type) ||
      !is_by_column(rewriter, *weights, node)) {
    return std::nullopt;
  }
  Node fused = node;
  fused.inputs = {input->inputs[0], weights->inputs[0]};
  credit_earlier(fused, *weights);
  credit_earlier(fused, *input);
  ProductStage& stage = *stage_of(fused.operation);
  const std::size_t columns = stage.scale.size();
  const Shape weight_zeros = for_each_column(integers_of(zeros), columns);
  stage = {
      .input_zero = static_cast<std::int32_t>(integers_of(rewriter.tensor(input->inputs[2]))[0]),
      .weight_zero = {weight_zeros.begin(), weight_zeros.end()},
      .integer_bias = std::vector<std::int32_t>(columns),
      .scale = for_each_column(reals_of(scales), columns)};
  const float input_scale = reals_of(rewriter.tensor(input->inputs[1]))[0];
  for (float& scale : stage.scale) {
    scale *= input_scale;
  }
  return std::vector{fused};
}

/// A constant with a value for each column: steps x scale.
struct ColumnValues {
  std::vector<double> steps;
  std::vector<float> scales;
  bool is_scalar = false;
  bool is_external = false;
  bool is_quantised = false;

  float operator[](std::size_t column) const {
    return static_cast<float>(steps[column]) * scales[column];
  }
};

std::optional<ColumnValues> column_values(const Rewriter& rewriter, TensorId id,
                                          const Node& product) {
  const Node* dequantise = rewriter.dequantiser(id);
  const Tensor values = rewriter.tensor(dequantise ? dequantise->inputs[0] : id);
  const Shape shape = rewriter.tensor(product.output).shape;
  const std::size_t axis = column_axis(product.operation, shape.size());
  if (!values.is_constant || !varies_only_along(values, shape, axis)) {
    return std::nullopt;
  }
  ColumnValues result{
      {}, std::vector(shape[axis], 1.0F), element_count(values.shape) == 1, values.is_external};
  if (dequantise == nullptr) {
    const std::vector<float> reals = for_each_column(reals_of(values), shape[axis]);
    result.steps.assign(reals.begin(), reals.end());
    return result;
  }
  const Tensor scales = rewriter.tensor(dequantise->inputs[1]);
  const Tensor zeros = rewriter.tensor(dequantise->inputs[2]);
  const Shape integers = for_each_column(integers_of(values), shape[axis]);
  for (const std::int64_t zero : for_each_column(integers_of(zeros), shape[axis])) {
    result.steps.push_back(static_cast<double>(integers[result.steps.size()] - zero));
  }
  result.scales = for_each_column(reals_of(scales), shape[axis]);
  result.is_quantised = true;
  result.is_external |= scales.is_external || zeros.is_external;
  return result;
}

struct SumRange {
  double lowest = 0;
  double highest = 0;
};

/// What each column's 32-bit sum can come to, whatever the input. Wider sums need no room.
std::vector<SumRange> narrow_sum_ranges(const Rewriter& rewriter, const Node& product,
                                        const ProductStage& stage) {
  const Tensor input = rewriter.tensor(product.inputs[0]);
  const Tensor weights = rewriter.tensor(product.inputs[1]);
  const auto columns = std::ssize(stage.scale);
  const bool is_convolution = std::holds_alternative<Convolution>(product.operation);
  const std::int64_t terms =
      is_convolution ? element_count(weights.shape) / columns : input.shape.back();
  std::vector<SumRange> sums(columns);
  if (has_wide_sums(input.type)) {
    return sums;
  }
  if (!weights.data) {
    const double largest = static_cast<double>(terms) * 255 * 255;
    std::ranges::fill(sums, SumRange{-largest, largest});
    return sums;
  }
  const IntegerRange inputs = range_of(input.type);
  const Shape values = integers_of(weights);
  for (std::int64_t index = 0; index < std::ssize(values); ++index) {
    const std::int64_t column = is_convolution ? index / terms : index % columns;
    const std::int64_t weight = values[index] - stage.weight_zero[column];
    const std::int64_t one_end = weight * (inputs.lowest - stage.input_zero);
    const std::int64_t other_end = weight * (inputs.highest - stage.input_zero);
    sums[column].lowest += static_cast<double>(std::min(one_end, other_end));
    sums[column].highest += static_cast<double>(std::max(one_end, other_end));
  }
  return sums;
}

/// A stage adds, then scales, then clamps, so it cannot absorb a step that it is already past.
enum class Progress : std::uint8_t { adding, scaling, clamping };

/// One product, absorbing the Map after it.
struct Absorption {
  Rewriter& rewriter;
  Node product;
  Progress progress;

  ProductStage& stage() { return *stage_of(product.operation); }

  bool add(const ColumnValues& addend) {
    // The steps of a 16-bit input are so fine that a float bias may well not fit, and external
    // values may not decide whether it does.
    const bool may_not_fit = has_wide_sums(rewriter.tensor(product.inputs[0]).type) &&
                             !addend.is_quantised && (addend.is_external || has_external_scales);
    if (progress != Progress::adding || may_not_fit) {
      return false;
    }
    for (std::size_t column = 0; column < stage().float_bias.size(); ++column) {
      stage().float_bias[column] += addend[column];
    }
    return add_to_integer_bias(addend);
  }

  /// Quantisers make a bias as large as 32 bits allow, and the matrix unit would wrap if the sum
  /// then passed them.
  bool add_to_integer_bias(const ColumnValues& addend) {
    bool is_rounded = false;
    bool is_saturated = false;
    bool is_harmed = false;
    bool is_decided_by_external = addend.is_external || has_external_scales;
    std::vector<SumRange> sums;  // found only if a bias is large
    for (std::size_t column = 0; column < stage().integer_bias.size(); ++column) {
      const double ratio = static_cast<double>(addend.scales[column]) / stage().scale[column];
      const bool has_same_scale = std::fabs(ratio - 1) < kSameScale;
      const double exact =
          stage().integer_bias[column] + (addend.steps[column] * (has_same_scale ? 1 : ratio));
      SumRange room{-kIntegerBiasLimit, kIntegerBiasLimit};
      if (has_same_scale && std::fabs(exact) >= kIntegerBiasLimit) {
        if (sums.empty()) {
          sums = narrow_sum_ranges(rewriter, product, stage());
          is_decided_by_external |= rewriter.tensor(product.inputs[1]).is_external;
        }
        room = {std::min(-0x1p31 - sums[column].lowest, room.lowest),
                std::max(0x1p31 - sums[column].highest, room.highest)};
      }
      const double kept =
          std::isnan(exact) ? 0 : std::clamp(std::rint(exact), room.lowest, room.highest - 1);
      is_rounded |= kept != exact;
      const double excess = std::fabs((std::rint(exact) - kept) * stage().scale[column]);
      is_saturated |= kept != std::rint(exact);
      is_harmed |= kept != std::rint(exact) && !(excess < kNegligibleSteps * result_step);
      stage().integer_bias[column] = static_cast<std::int32_t>(kept);
    }
    if (is_harmed && !is_decided_by_external) {
      return false;
    }
    if (is_rounded) {
      rewriter.graph().narrowings.push_back(fmt::format(
          "The bias of '{}' is {} to 32-bit steps of its input's scale times its weights'.",
          product.name, is_saturated ? "saturated" : "rounded"));
    }
    return true;
  }

  /// Factors by column go into constant float weights, so that a bias can still follow.
  bool multiply(const ColumnValues& factors) {
    if (progress == Progress::clamping) {
      return false;
    }
    Tensor weights = rewriter.tensor(product.inputs[1]);
    const bool into_weights = weights.is_constant && is_float(weights.type) && !factors.is_scalar;
    std::vector<float>& scaled = into_weights ? stage().float_bias : stage().scale;
    for (std::size_t column = 0; column < scaled.size(); ++column) {
      scaled[column] *= factors[column];
    }
    if (!into_weights) {
      progress = Progress::scaling;
      return true;
    }
    weights.is_external |= factors.is_external;
    weights.data = weights.data ? scaled_weights(weights, factors) : nullptr;
    product.inputs[1] = rewriter.add(std::move(weights));
    return true;
  }

  [[nodiscard]] std::shared_ptr<const Bytes> scaled_weights(const Tensor& weights,
                                                            const ColumnValues& factors) const {
    std::vector<float> values = reals_of(weights);
    const std::size_t columns = factors.scales.size();
    const std::size_t run =
        std::holds_alternative<Convolution>(product.operation) ? values.size() / columns : 1;
    for (std::size_t index = 0; index < values.size() / run; ++index) {
      const float factor = factors[index % columns];
      for (float& value : std::span(values).subspan(index * run, run)) {
        value *= factor;
      }
    }
    return constant_from_reals(weights.type, weights.shape, values).data;
  }

  bool clamp(Function function, const ColumnValues& bound) {
    for (float* end : {&stage().lowest, &stage().highest}) {
      *end = function == Function::maximum ? std::max(*end, bound[0]) : std::min(*end, bound[0]);
    }
    progress = Progress::clamping;
    return bound.is_scalar;
  }

  bool apply(Function function, TensorId operand) {
    const std::optional<ColumnValues> values = column_values(rewriter, operand, product);
    if (!values) return false;
    if (function == Function::add) return add(*values);
    if (function == Function::multiply) return multiply(*values);
    return (function == Function::maximum || function == Function::minimum) &&
           clamp(function, *values);
  }

  /// Quantising is monotonic, so the clamp can follow it.
  bool quantise(const Node& node) {
    const Tensor scale_tensor = rewriter.tensor(node.inputs[1]);
    const DataType type = rewriter.tensor(node.output).type;
    if (!rewriter.is_per_tensor(node) || !is_narrow_integer(type) ||
        !(scale_tensor.is_external || reals_of(scale_tensor)[0] > 0)) {
      return false;
    }
    const float output_scale = reals_of(scale_tensor)[0];
    for (float& scale : stage().scale) {
      scale /= output_scale;
    }
    stage().output_zero =
        static_cast<std::int32_t>(integers_of(rewriter.tensor(node.inputs[2]))[0]);
    for (float* end : {&stage().lowest, &stage().highest}) {
      *end = std::clamp<float>(
          std::rint(*end / output_scale) + static_cast<float>(stage().output_zero),
          range_of(type).lowest, range_of(type).highest);
    }
    return true;
  }

  bool has_external_scales = false;
  float result_step = 0;  // if the Map's result is then quantised
};

class ProductFuser {
 public:
  ProductFuser(const Graph& graph, bool fuses_activations)
      : steps_(quantisation_steps(graph)), fuses_activations_(fuses_activations) {}

  Replacement operator()(Rewriter& rewriter, const Node& node) {
    if (is_product(node.operation)) {
      for (const TensorId input : node.inputs) {
        if (const Node* dequantise = rewriter.dequantiser(input)) {
          states_[node.output].has_external_scales |=
              rewriter.tensor(dequantise->inputs[1]).is_external;
        }
      }
      return states_[node.output].has_absorbed ? std::nullopt
                                               : make_integer_product(rewriter, node);
    }
    const std::optional<Function> function = binary_function_of(rewriter.graph(), node);
    if (!function) {
      return is_quantise(rewriter.graph(), node) ? absorb(rewriter, node, 0, function)
                                                 : std::nullopt;
    }
    Replacement fused = absorb(rewriter, node, 0, function);
    return fused ? fused : absorb(rewriter, node, 1, function);
  }

 private:
  struct State {
    Progress progress = Progress::adding;
    bool has_external_scales = false;
    bool has_absorbed = false;
  };

  /// Folds `map`, which applies `function` or else quantises, into the product that gives its
  /// input number `side`.
  Replacement absorb(Rewriter& rewriter, const Node& map, std::size_t side,
                     std::optional<Function> function) {
    const Node* product = rewriter.private_producer(map.inputs[side], map);
    if (product == nullptr || !is_product(product->operation) ||
        !is_float(rewriter.tensor(product->output).type)) {
      return std::nullopt;
    }
    const bool is_optional = function && map.name != product->name;  // not its own bias
    if (is_optional && !fuses_activations_) {
      return std::nullopt;
    }
    const State state = states_[product->output];
    Absorption absorption{rewriter, *product, state.progress, state.has_external_scales,
                          steps_.at(map.output)};
    if (!(function ? absorption.apply(*function, map.inputs[1 - side])
                   : absorption.quantise(map))) {
      return std::nullopt;
    }
    rewriter.graph().applied[Optimisation::fuse_activations] += is_optional ? 1 : 0;
    states_[map.output] = {absorption.progress, state.has_external_scales, true};
    absorption.product.output = map.output;
    if (const Node* operand = function ? rewriter.dequantiser(map.inputs[1 - side]) : nullptr) {
      credit_later(absorption.product, *operand);
    }
    credit_later(absorption.product, map);
    return std::vector{absorption.product};
  }

  std::vector<float> steps_;  // by tensor
  bool fuses_activations_;
  std::unordered_map<TensorId, State> states_;  // by a product's output
};

}  // namespace

void fuse_products(Graph& graph, Optimisations optimisations) {
  Rewriter::run(graph, ProductFuser(graph, optimisations.has(Optimisation::fuse_activations)));
}

}  // namespace vnpu::compiler
