#include "compiler/analysis/reference/error_injection.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <map>
#include <span>
#include <utility>

#include "compiler/analysis/reference/operation_bias.hpp"
#include "compiler/analysis/reference/stored_values.hpp"
#include "compiler/analysis/reference/trial_noise.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/host_simd.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

constexpr float kEightBitReach = 128;  // of a value from its zero point, in steps
constexpr float kSplineError = 2;      // in steps

/// How many values a node adds up for each result.
std::int64_t summed_values(const Graph& graph, const Node& node) {
  const Shape& input = graph.tensors[node.inputs[0]].shape;
  if (const auto* softmax = std::get_if<Softmax>(&node.operation)) {
    return input[softmax->axis];
  }
  if (const auto* pool = std::get_if<Pool>(&node.operation)) {
    std::int64_t taps = 1;
    for (std::size_t axis = 0; axis < pool->window.size(); ++axis) {
      taps *= std::min(pool->window[axis].size, input[axis + 2]);
    }
    return taps;
  }
  if (std::holds_alternative<Convolution>(node.operation)) {
    const Shape& weights = graph.tensors[node.inputs[1]].shape;
    return element_count(weights) / weights[0];
  }
  if (std::holds_alternative<Attention>(node.operation)) {
    return input.back() + graph.tensors[node.inputs[1]].shape.end()[-2];
  }
  if (std::holds_alternative<Reduce>(node.operation)) {
    return element_count(input) / element_count(graph.tensors[node.output].shape);
  }
  return is_product(node.operation) ? input.back() : 1;
}

/// Adds errors of up to `relative` x |value| + `absolute` to the values between two bounds, and
/// keeps them there.
VNPU_FOR_WIDE_VECTORS void add_noise(std::span<float> values, float relative, float absolute,
                                     float lowest, float highest, TrialNoise& source) {
  TrialNoise noise = source;  // a copy can stay in registers
  for (float& value : values) {
    const float spoiled = value + (noise.next() * ((relative * std::fabs(value)) + absolute));
    const float bounded = std::min(std::max(spoiled, lowest), highest);
    value = value > lowest && value < highest ? bounded : value;
  }
  source = noise;
}

/// Spoils the stored results of inexact nodes.
class ErrorInjector {
 public:
  /// `drifts` is by tensor.
  ErrorInjector(const Graph& graph, const std::vector<Bytes>& inputs, Freedom freedom,
                std::vector<bool> drifts, TrialNoise& noise)
      : graph_(graph),
        freedom_(freedom),
        inexact_(find_inexact_tensors(graph, freedom)),
        drifts_(std::move(drifts)),
        follows_words_(graph.tensors.size()),
        noise_(noise) {
    for (const Node& node : graph.nodes) {
      if (is_small_float_product(node)) {
        operand_sizes_.insert({{node.inputs[0], 0}, {node.inputs[1], 0}});
      }
    }
    for (const auto& [id, size] : operand_sizes_) {
      if (graph.tensors[id].data) {
        note_size(id, *graph.tensors[id].data);
      }
    }
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      note_size(graph.inputs[index], inputs[index]);
    }
  }

  void spoil(const Node& node, Bytes& bytes) {
    note_size(node.output, bytes);
    const Tensor& tensor = graph_.tensors[node.output];
    const bool is_free = has_freedom(graph_, node, freedom_);
    const bool may_be_spline = follows_words(node) && freedom_ == Freedom::passes;
    const bool is_spoiled = is_float(tensor.type)
                                ? is_free && drifts_[node.output]
                                : is_narrow_integer(tensor.type) && inexact_[node.output] &&
                                      !copies_elements(node.operation);
    if (!is_spoiled) {
      return;
    }
    std::vector<float> values = values_in(tensor, bytes);
    if (const auto* attention = std::get_if<Attention>(&node.operation)) {
      spoil_attention(node, *attention, values);
    } else if (is_float(tensor.type)) {
      spoil_reals(node, values);
    } else if (may_be_spline) {
      std::ranges::for_each(
          values, [&](float& value) { value += std::rint(noise_.next() * kSplineError); });
    } else {
      spoil_integers(values);
    }
    store_reals(tensor.type, values, bytes.data());
  }

 private:
  /// It has so few results that all of them may have cancelled.
  [[nodiscard]] bool is_small_float_product(const Node& node) const {
    constexpr std::int64_t kFewResults = 16;
    return is_product(node.operation) && is_float(graph_.tensors[node.inputs[1]].type) &&
           element_count(graph_.tensors[node.output].shape) <= kFewResults;
  }

  void note_size(TensorId id, const Bytes& bytes) {
    if (const auto found = operand_sizes_.find(id); found != operand_sizes_.end()) {
      found->second = typical_size(values_in(graph_.tensors[id], bytes));
    }
  }

  /// Whether the node ends a chain of Maps from a tensor of 16-bit integers.
  bool follows_words(const Node& node) {
    const bool follows =
        std::holds_alternative<Map>(node.operation) &&
        std::ranges::any_of(node.inputs, [&](TensorId id) {
          const Tensor& input = graph_.tensors[id];
          return follows_words_[id] || (is_16_bit_integer(input.type) && !input.is_constant);
        });
    follows_words_[node.output] = follows && is_float(graph_.tensors[node.output].type);
    return follows;
  }

  void spoil_reals(const Node& node, std::vector<float>& values) {
    // The roundings of a sum add up like a random walk, and cancellation leaves them in place
    // where the result is small: hence a share of the tensor's typical size.
    const auto count = static_cast<float>(summed_values(graph_, node));
    float arithmetic = kF32Unit * (16 + (2 * std::sqrt(count)));
    if (std::holds_alternative<Attention>(node.operation)) {  // it rounds its weights too
      arithmetic = 2 * arithmetic + last_place(graph_.tensors[node.inputs[2]].type) / 2;
    }
    float typical = typical_size(values);
    if (is_small_float_product(node)) {
      const float term = operand_sizes_[node.inputs[0]] * operand_sizes_[node.inputs[1]];
      const float scale = std::fabs(stage_of(node.operation)->scale[0]);
      typical = std::max(typical, term * std::sqrt(count) * scale);
    }
    const DataType type = graph_.tensors[node.output].type;
    const float rounding = last_place(type);
    const float subnormal = type == DataType::f16 ? 0x1p-24F : 0;
    const float largest = type == DataType::f32 ? FLT_MAX : largest_finite(type);
    const ProductStage* stage = stage_of(node.operation);
    add_noise(values, rounding + arithmetic, subnormal + (arithmetic * typical),
              stage != nullptr ? std::max(stage->lowest, -largest) : -largest,
              stage != nullptr ? std::min(stage->highest, largest) : largest, noise_);
  }

  /// Integer results are spoiled in units of their step, around their zero point.
  void spoil_attention(const Node& node, const Attention& attention, std::vector<float>& values) {
    const auto zero = static_cast<float>(attention.second.output_zero);
    std::ranges::for_each(values, [&](float& value) { value -= zero; });
    spoil_reals(node, values);
    const DataType operand = graph_.tensors[node.inputs[2]].type;
    if (is_8_bit(operand)) {
      // A weight near a rounding boundary moves by a step, and its row by one key's values.
      const float reach = kEightBitReach * attention.second.scale;
      const auto row = static_cast<std::size_t>(graph_.tensors[node.output].shape.back());
      const std::size_t first = noise_.next_below(values.size() / row) * row;
      std::ranges::for_each(std::span(values).subspan(first, row),
                            [&](float& value) { value += noise_.next() * reach; });
    }
    const bool is_integer = !is_float(graph_.tensors[node.output].type);
    for (float& value : values) {
      value = is_integer ? std::rint(value) + zero : value;
    }
    if (is_integer) {
      spoil_integers(values);
    }
  }

  /// Any error at all moves a value that lies near a rounding boundary by a whole step.
  void spoil_integers(std::vector<float>& values) {
    for (std::size_t left = 4 + (values.size() / 64); left > 0; --left) {
      values[noise_.next_below(values.size())] += noise_.next_sign();
    }
  }

  const Graph& graph_;
  Freedom freedom_;
  std::vector<bool> inexact_;  // by tensor, as are the next two
  std::vector<bool> drifts_;
  std::vector<bool> follows_words_;
  std::map<TensorId, float> operand_sizes_;  // of small products
  TrialNoise& noise_;
};

}  // namespace

std::vector<Bytes> run_with_errors(const Graph& graph, const std::vector<Bytes>& inputs,
                                   Freedom freedom, int trial, const NodeObserver& observer) {
  TrialNoise noise(trial);
  Graph biased = graph;
  ErrorInjector injector(graph, inputs, freedom, bias_operations(biased, freedom, noise), noise);
  return run_reference(biased, inputs, [&](const Node& node, Bytes& bytes) {
    const Node& original = graph.nodes[&node - biased.nodes.data()];
    injector.spoil(original, bytes);
    if (observer) {
      observer(original, bytes);
    }
  });
}

}  // namespace vnpu::compiler
