// Finds the counterparts of a model's tensors by the names that quantisers give.

#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "compiler/analysis/reference/counterpart.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/quantisation.hpp"

namespace vnpu::compiler {
namespace {

class NameMatcher {
 public:
  explicit NameMatcher(const ComparedModels& models) : wide_(models.wide) {
    for (TensorId id = 0; id < std::ssize(wide_.tensors); ++id) {
      if (!wide_.tensors[id].is_constant && is_float(wide_.tensors[id].type)) {
        wide_names_.emplace(wide_.tensors[id].name, id);
      }
    }
    const std::vector<int> wide_uses = count_uses(wide_);
    for (const Node& node : wide_.nodes) {
      if (wide_uses[node.inputs[0]] == 1) {
        only_readers_[node.inputs[0]] = &node;
      }
    }
    const Graph& graph = models.unfused;
    const std::vector<int> uses = count_uses(graph);
    for (const Node& node : graph.nodes) {
      const std::string& input = graph.tensors[node.inputs[0]].name;
      const std::string& output = graph.tensors[node.output].name;
      if (quantises_to_one_grid(graph, node)) {
        // onnxruntime's QOperator format has only the suffix to tell.
        grids_[output] = {{input, output.substr(0, output.rfind("_quantized"))},
                          grid_of_quantiser(graph, node)};
        if (uses[node.inputs[0]] == 1) {
          unclamped_.insert(input);
        }
      } else if (is_dequantise(graph, node) && grids_.contains(input)) {
        std::vector<std::string>& names = grids_[input].real_names;
        names.insert(names.begin(), output);
      }
    }
  }

  [[nodiscard]] std::optional<Counterpart> counterpart_of(const Tensor& tensor) const {
    Grid grid{{tensor.name}};
    if (const auto found = grids_.find(tensor.name); found != grids_.end()) {
      grid = found->second;
    } else if (!is_float(tensor.type) || unclamped_.contains(tensor.name)) {
      return std::nullopt;
    }
    for (const std::string& name : grid.real_names) {
      const auto found = wide_names_.find(name);
      if (found != wide_names_.end() && wide_.tensors[found->second].shape == tensor.shape) {
        const Counterpart named{found->second, grid.steps.scale, grid.steps.zero};
        return is_float(tensor.type) ? named : past_clamps(named, tensor.type);
      }
    }
    return std::nullopt;
  }

 private:
  struct Grid {
    std::vector<std::string> real_names;  // the likeliest first
    Counterpart steps{};                  // only its scale and zero
  };

  /// A quantiser drops a Relu or Clip whose work the ends of the integers do.
  [[nodiscard]] Counterpart past_clamps(Counterpart counterpart, DataType type) const {
    const auto reader = only_readers_.find(counterpart.wide);
    if (reader == only_readers_.end()) {
      return counterpart;
    }
    const Node& node = *reader->second;
    const auto steps_to_bound = [&](Function function) -> std::optional<float> {
      const Tensor& bound = wide_.tensors[node.inputs.back()];
      if (node.operation != Operation(Map{binary_expression(function, bound.type)}) ||
          !bound.is_constant || !bound.shape.empty()) {
        return std::nullopt;
      }
      return std::rint(reals_of(bound)[0] / counterpart.scale) + counterpart.zero;
    };
    const std::optional<float> floor = steps_to_bound(Function::maximum);
    const std::optional<float> ceiling = steps_to_bound(Function::minimum);
    if ((floor && *floor <= range_of(type).lowest) ||
        (ceiling && *ceiling >= range_of(type).highest)) {
      return past_clamps({node.output, counterpart.scale, counterpart.zero}, type);
    }
    return counterpart;
  }

  const Graph& wide_;
  std::map<std::string, TensorId> wide_names_;
  std::map<TensorId, const Node*> only_readers_;  // in the float model
  std::map<std::string, Grid> grids_;             // by the name of a QuantizeLinear's result
  /// The input of a QuantizeLinear may bear the name of a dropped Relu's result.
  std::set<std::string> unclamped_;
};

}  // namespace

Counterparts match_by_name(const ComparedModels& models) {
  const NameMatcher matcher(models);
  Counterparts found;
  for (const Node& node : models.optimised.nodes) {
    if (const auto counterpart = matcher.counterpart_of(models.optimised.tensors[node.output])) {
      found[node.output] = *counterpart;
    }
  }
  return found;
}

}  // namespace vnpu::compiler
