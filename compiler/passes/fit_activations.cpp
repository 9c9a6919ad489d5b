// A quantised model spells a 16-bit activation function as a chain of operators, each between a
// DequantizeLinear and a QuantizeLinear. The chain has only 65,536 inputs, so it is evaluated on
// all of them and replaced by a spline that is checked against each.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <set>

#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/quantisation.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/rewriter.hpp"
#include "compiler/passes/spline.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::int64_t kWordValues = 1 << 16;
/// For a smaller tensor, fetching the tables takes as long as the arithmetic that they save.
constexpr std::int64_t kLeastFittedElements = 4096;
constexpr std::size_t kLongestChain = 64;
/// In steps of the output. Roundings inside the chain make it rough, and no spline follows that.
constexpr double kSmoothTolerance = 0.9;
constexpr double kMostRoughness = 2;

/// Half of the largest second difference: what a staircase strays from a line.
double roughness_of(const std::vector<float>& values, IntegerRange range) {
  double most = 0;
  for (std::size_t index = 1; index + 1 < values.size(); ++index) {
    const double value = values[index];
    if (value > static_cast<double>(range.lowest) && value < static_cast<double>(range.highest)) {
      most = std::max(most, std::fabs((2 * value) - values[index - 1] - values[index + 1]));
    }
  }
  return most / 2;
}

class ActivationFitter {
 public:
  explicit ActivationFitter(Graph& graph) : graph_(graph), links_(graph.tensors.size()) {
    for (int index = 0; index < std::ssize(graph.nodes); ++index) {
      if (const std::optional<TensorId> source = source_of(graph.nodes[index])) {
        links_[graph.nodes[index].output] = {*source, index};
      }
    }
  }

  /// Goes backwards, so that the longest chain is tried first and its parts are then unused.
  void run() {
    std::vector<bool> is_needed(graph_.tensors.size());
    std::ranges::for_each(graph_.outputs, [&](TensorId id) { is_needed[id] = true; });
    int fitted = 0;
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      if (is_needed[node->output]) {
        fitted += links_[node->output].node >= 0 && replace(*node) ? 1 : 0;
        std::ranges::for_each(node->inputs, [&](TensorId id) { is_needed[id] = true; });
      }
    }
    if (fitted > 0) {
      graph_.narrowings.push_back(fmt::format(
          "{} functions of 16-bit tensors are splines, each within {} of the model's result at "
          "every input.",
          fitted,
          most_tolerance_ <= 1 ? "1 step" : fmt::format("{} steps", std::ceil(most_tolerance_))));
    }
  }

 private:
  /// How a tensor follows from one 16-bit tensor and scalars alone.
  struct Link {
    TensorId source = 0;
    int node = -1;
  };

  [[nodiscard]] std::optional<TensorId> source_of(const Node& node) const {
    std::set<TensorId> sources;
    for (const TensorId id : node.inputs) {
      const Tensor& input = graph_.tensors[id];
      if (input.is_constant ? input.is_external || element_count(input.shape) > 1
                            : input.shape != graph_.tensors[node.output].shape ||
                                  (links_[id].node < 0 && !is_16_bit_integer(input.type))) {
        return std::nullopt;
      }
      if (!input.is_constant) {
        sources.insert(links_[id].node < 0 ? id : links_[id].source);
      }
    }
    return std::holds_alternative<Map>(node.operation) && sources.size() == 1
               ? std::optional(*sources.begin())
               : std::nullopt;
  }

  /// The nodes from the source to `id`; none if they are too many.
  [[nodiscard]] std::set<int> chain_to(TensorId id) const {
    std::set<int> chain;
    for (std::vector<TensorId> open{id}; !open.empty();) {
      const int node = links_[open.back()].node;
      open.pop_back();
      if (node >= 0 && chain.insert(node).second) {
        open.insert(open.end(), graph_.nodes[node].inputs.begin(), graph_.nodes[node].inputs.end());
      }
      if (chain.size() > kLongestChain) {
        return {};
      }
    }
    return chain;
  }

  /// What `quantise` is about to round, at each value of the source.
  [[nodiscard]] std::vector<float> unrounded_steps(const Node& quantise,
                                                   const std::set<int>& chain) const {
    const TensorId source = links_[quantise.output].source;
    const DataType type = graph_.tensors[source].type;
    Shape all(kWordValues);
    std::iota(all.begin(), all.end(), range_of(type).lowest);
    std::map<TensorId, Tensor> values{{source, constant_from_integers(type, {kWordValues}, all)}};
    for (const int index : chain) {
      const Node& node = graph_.nodes[index];
      std::vector<Tensor> inputs;
      for (const TensorId id : node.inputs) {
        const Tensor& input = graph_.tensors[id];
        inputs.push_back(input.is_constant ? make_constant(input.type, {}, *input.data)
                                           : values.at(id));
      }
      const Tensor output{.type = graph_.tensors[node.output].type, .shape = {kWordValues}};
      values[node.output] =
          make_constant(output.type, output.shape, evaluate(node.operation, inputs, output));
    }
    std::vector<float> steps = reals_of(values.at(quantise.inputs[0]));
    const float scale = reals_of(graph_.tensors[quantise.inputs[1]])[0];
    const float zero = reals_of(graph_.tensors[quantise.inputs[2]])[0];
    std::ranges::transform(steps, steps.begin(), [&](float real) { return (real / scale) + zero; });
    return steps;
  }

  bool replace(Node& quantise) {
    const Tensor& output = graph_.tensors[quantise.output];
    if (!is_quantise(graph_, quantise) || !is_narrow_integer(output.type) ||
        !graph_.tensors[quantise.inputs[1]].is_constant ||
        !graph_.tensors[quantise.inputs[2]].is_constant ||
        element_count(output.shape) < kLeastFittedElements) {
      return false;
    }
    const std::set<int> chain = chain_to(quantise.inputs[0]);
    const auto approximated = std::ranges::find_if(chain, [&](int index) {
      return approximated_terms(std::get<Map>(graph_.nodes[index].operation).expression) > 0;
    });
    if (approximated == chain.end()) {
      return false;
    }
    const TensorId source = links_[quantise.output].source;
    const std::vector<float> steps = unrounded_steps(quantise, chain);
    const double tolerance =
        kSmoothTolerance + std::min(roughness_of(steps, range_of(output.type)), kMostRoughness);
    std::optional<Expression> spline =
        fit_spline(steps, graph_.tensors[source].type, output.type, tolerance);
    if (!spline) {
      return false;
    }
    most_tolerance_ = std::max(most_tolerance_, tolerance);
    Node fitted{
        graph_.nodes[*approximated].name, {}, Map{std::move(*spline)}, {source}, quantise.output};
    for (const int index : chain) {
      credit_later(fitted, graph_.nodes[index]);
    }
    credit_later(fitted, quantise);
    quantise = std::move(fitted);
    return true;
  }

  Graph& graph_;
  std::vector<Link> links_;  // by tensor
  double most_tolerance_ = 0;
};

}  // namespace

void fit_activations(Graph& graph, Precision precision) {
  if (precision != Precision::fp32) {
    ActivationFitter(graph).run();
  }
}

}  // namespace vnpu::compiler
