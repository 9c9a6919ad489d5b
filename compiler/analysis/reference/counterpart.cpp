#include "compiler/analysis/reference/counterpart.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/analysis/reference/stored_values.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/quantisation.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {

bool quantises_to_one_grid(const Graph& graph, const Node& node) {
  return is_quantise(graph, node) &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(), [&](TensorId id) {
           return graph.tensors[id].is_constant && element_count(graph.tensors[id].shape) == 1;
         });
}

Counterpart grid_of_quantiser(const Graph& graph, const Node& quantise) {
  return {.scale = reals_of(graph.tensors[quantise.inputs[1]])[0],
          .zero = reals_of(graph.tensors[quantise.inputs[2]])[0]};
}

void gather_wide_values(const Graph& wide, const std::vector<Bytes>& inputs,
                        std::set<TensorId> wanted, WideValues& values) {
  wanted.insert(wide.outputs.begin(), wide.outputs.end());
  std::erase_if(wanted, [&](TensorId id) { return values.contains(id); });
  if (wanted.empty()) {
    return;
  }
  const auto keep = [&](TensorId id, const Bytes& bytes) {
    if (wanted.erase(id) > 0) {
      values[id] = values_in(wide.tensors[id], bytes);
    }
  };
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    keep(wide.inputs[index], inputs[index]);
  }
  const std::vector<Bytes> outputs = run_reference(
      wide, inputs, [&](const Node& node, const Bytes& bytes) { keep(node.output, bytes); });
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    keep(wide.outputs[index], outputs[index]);  // it may be a constant
  }
}

/// Hidden attention scores agree however far below the range of f16 they are.
double error_of(const std::vector<float>& stored, const Counterpart& counterpart,
                const std::vector<float>& wanted) {
  constexpr float kLargestHalf = largest_finite(DataType::f16);
  constexpr float kHidden = -kLargestHalf / 2;
  double errors = 0;
  double sizes = 0;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const double actual = (stored[index] - counterpart.zero) * counterpart.scale;
    const double exact = wanted[index];
    const bool are_hidden = exact < -kLargestHalf && actual < kHidden;
    if (!are_hidden && std::isfinite(exact)) {
      errors += (actual - exact) * (actual - exact);
      sizes += exact * exact;
    }
  }
  if (errors == 0) {
    return 0;
  }
  return std::isnan(errors) ? std::numeric_limits<double>::infinity() : std::sqrt(errors / sizes);
}

void store_nearest(std::vector<float> values, const Counterpart& counterpart, DataType type,
                   Bytes& bytes) {
  for (float& value : values) {
    if (!is_float(type)) {
      value = std::rint(value / counterpart.scale) + counterpart.zero;
    } else if (type == DataType::f16 && std::isfinite(value)) {
      value = std::clamp(value, -largest_finite(type), largest_finite(type));
    }
  }
  store_reals(type, values, bytes.data());
}

}  // namespace vnpu::compiler
