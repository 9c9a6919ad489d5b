#include "compiler/passes/validation/precision_loss.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>

#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/analysis/reference/stored_values.hpp"
#include "compiler/analysis/reference/tolerance.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/quantisation.hpp"
#include "compiler/passes/range_limits.hpp"

namespace vnpu::compiler {
namespace {

/// By tensor.
std::vector<bool> find_quantised_tensors(const Graph& graph) {
  std::vector<bool> is_quantised(graph.tensors.size());
  for (const Node& node : graph.nodes) {
    const bool selects = copies_elements(node.operation) || reduction_of(node.operation) != nullptr;
    is_quantised[node.output] =
        is_narrow_integer(graph.tensors[node.output].type) &&
        (is_quantise(graph, node) || (selects && is_quantised[node.inputs[0]]));
  }
  return is_quantised;
}

/// An exporter's mask is as good as ever once it has saturated. Where f32 gives NaN, any value will
/// do.
void measure_reals(const std::vector<float>& exact, const std::vector<float>& actual,
                   OutputLoss& loss) {
  constexpr float kSaturatedMask = -6e4;
  double errors = 0;
  double sizes = 0;
  for (std::size_t index = 0; index < exact.size(); ++index) {
    const double wanted = exact[index];
    const double got = actual[index];
    const bool is_masked = wanted < 0 && is_sentinel(exact[index]) && got <= kSaturatedMask;
    if (std::isfinite(wanted) && !std::isfinite(got)) {
      ++loss.not_finite;
    } else if (std::isinf(wanted)) {
      loss.lost_infinities += got != wanted && !is_masked ? 1 : 0;
    } else if (std::isfinite(wanted) && !is_masked) {
      errors += (got - wanted) * (got - wanted);
      sizes += wanted * wanted;
    }
  }
  const bool is_measurable = loss.not_finite + loss.lost_infinities == 0;
  loss.loss = !is_measurable ? INFINITY : errors == 0 ? 0 : std::sqrt(errors / sizes);
}

bool is_16_bit_float(const Tensor& tensor) {
  return is_float(tensor.type) && tensor.type != DataType::f32;
}

}  // namespace

std::vector<OutputLoss> measure_losses(const Graph& imported, const std::vector<Bytes>& exact,
                                       const std::vector<Bytes>& actual) {
  const std::vector<bool> is_quantised = find_quantised_tensors(imported);
  std::vector<OutputLoss> losses;
  for (const Comparison& comparison : compare_outputs(imported, exact, actual)) {
    const std::size_t index = losses.size();
    const TensorId id = imported.outputs[index];
    const Tensor& tensor = imported.tensors[id];
    OutputLoss& loss =
        losses.emplace_back(OutputLoss{.name = tensor.name,
                                       .must_be_equal = !is_float(tensor.type) && !is_quantised[id],
                                       .elements = comparison.elements,
                                       .differing = comparison.wrong_elements});
    if (loss.differing > 0 && loss.must_be_equal) {
      loss.loss = static_cast<double>(loss.differing) / static_cast<double>(loss.elements);
    } else if (loss.differing > 0) {
      measure_reals(values_in(tensor, exact[index]), values_in(tensor, actual[index]), loss);
    }
  }
  return losses;
}

void set_limits(const Graph& imported, const PassOptions& options, const std::vector<Bytes>& inputs,
                const std::vector<Bytes>& exact, std::vector<OutputLoss>& losses) {
  const bool has_coarse_steps = std::ranges::any_of(imported.nodes, [&](const Node& node) {
    return is_8_bit(imported.tensors[node.output].type) && is_quantise(imported, node) &&
           !imported.tensors[node.inputs[0]].is_constant;
  });
  const double float_limit = options.precision == Precision::bf16 ? 0.05 : 0.01;
  for (OutputLoss& loss : losses) {
    loss.limit = loss.must_be_equal ? 0 : has_coarse_steps ? 0.1 : float_limit;
  }
  if (!has_coarse_steps || std::ranges::none_of(losses, &OutputLoss::is_large)) {
    return;
  }
  // Any other order of arithmetic moves some 8-bit activations by a step, and a deep network
  // spreads that. So much is no fault of --precision.
  Graph wide = imported;
  run_passes(wide, pass_table({options.precision, options.optimisations, options.keep_wide, true}));
  const std::vector<OutputLoss> floors =
      measure_losses(imported, exact, run_reference(wide, inputs));
  for (std::size_t index = 0; index < losses.size(); ++index) {
    losses[index].limit = std::max(losses[index].limit, 2 * floors[index].loss);
  }
}

bool is_narrowed(const Graph& imported, const Graph& optimised) {
  std::set<std::string_view> own;
  for (const Tensor& tensor : imported.tensors) {
    if (is_16_bit_float(tensor)) {
      own.insert(tensor.name);
    }
  }
  return std::ranges::any_of(optimised.tensors, [&](const Tensor& tensor) {
    return is_16_bit_float(tensor) && !own.contains(tensor.name);
  });
}

}  // namespace vnpu::compiler
