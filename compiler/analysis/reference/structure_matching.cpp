// Finds the counterparts of a model's tensors without their names. Structure gives a few
// candidates: the float model's tensors of the same size, after the same number of products. Values
// choose among those, in a run of the model that does not round its activations.

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "compiler/analysis/reference/counterpart.hpp"
#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/analysis/reference/stored_values.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/quantisation.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// How far a tensor may be from its counterpart, when rounded weights or integers have gone into
/// it since the last match, and when not. Unrelated tensors are about 1 apart.
constexpr double kFarthestAfterRounding = 0.5;
constexpr double kFarthestOtherwise = 0.05;
/// The weight of what a grid's ends cut off. It only decides between a Relu's input and its result.
constexpr double kClippingWeight = 0.01;

/// What renaming, quantising and the usual fusions leave alone: the longest chain of products that
/// leads to a tensor, and its number of elements.
using Place = std::pair<int, std::int64_t>;

std::vector<Place> places_in(const Graph& graph) {
  std::vector<Place> places;
  for (const Tensor& tensor : graph.tensors) {
    places.emplace_back(0, element_count(tensor.shape));
  }
  for (const Node& node : graph.nodes) {
    int depth = 0;
    for (const TensorId input : node.inputs) {
      depth = std::max(depth, places[input].first);
    }
    places[node.output].first = depth + (is_product(node.operation) ? 1 : 0);
  }
  return places;
}

/// The reals that a tensor can stand for.
struct Scaling {
  Counterpart grid;  // only its scale and zero
  float lowest = -std::numeric_limits<float>::infinity();
  float highest = std::numeric_limits<float>::infinity();

  [[nodiscard]] std::vector<float> clamp(std::vector<float> values) const {
    for (float& value : values) {
      value = std::min(std::max(value, lowest), highest);
    }
    return values;
  }
};

Scaling scaling_of(const Graph& graph, const Node& quantise) {
  const Counterpart grid = grid_of_quantiser(graph, quantise);
  const auto range = range_of(graph.tensors[quantise.output].type);
  return {grid, (static_cast<float>(range.lowest) - grid.zero) * grid.scale,
          (static_cast<float>(range.highest) - grid.zero) * grid.scale};
}

class StructureMatcher {
 public:
  StructureMatcher(const ComparedModels& models, Counterparts named, WideValues& wide_values)
      : graph_(models.unfused),
        wide_(models.wide),
        places_(places_in(graph_)),
        wide_places_(places_in(wide_)),
        found_(std::move(named)),
        uses_(count_uses(graph_)),
        is_rounded_(graph_.tensors.size()),
        wide_values_(wide_values) {
    std::map<std::string, TensorId> results;
    for (const Node& node : models.optimised.nodes) {
      results[models.optimised.tensors[node.output].name] = node.output;
    }
    for (const TensorId output : models.optimised.outputs) {
      // Outputs are matched by their positions, so they need no search.
      results.erase(models.optimised.tensors[output].name);
    }
    for (const Node& node : graph_.nodes) {
      const Tensor& tensor = graph_.tensors[node.output];
      const bool is_grid = quantises_to_one_grid(graph_, node);
      if (is_grid) {
        quantiser_inputs_.insert(node.inputs[0]);
      }
      const auto result = results.find(tensor.name);
      if (result == results.end() ||
          models.optimised.tensors[result->second].shape != tensor.shape) {
        continue;
      }
      if (is_dequantise(graph_, node) && sought_.contains(node.inputs[0])) {
        // The integers that it dequantises are matched instead.
        found_.erase(result->second);
      } else if (is_grid || is_float(tensor.type)) {
        sought_[node.output] = result->second;
      }
    }
    // A tensor that only a QuantizeLinear reads is matched through that node's result. The tensor
    // itself may have no counterpart, because a quantiser drops a Relu that saturation makes
    // needless.
    std::erase_if(sought_, [&](const auto& entry) {
      return quantiser_inputs_.contains(entry.first) && uses_[entry.first] == 1;
    });
  }

  Counterparts match(const std::vector<Bytes>& inputs, const std::vector<Bytes>& wide_inputs) && {
    const bool names_suffice = std::ranges::all_of(sought_, [&](const auto& entry) {
      const auto named = found_.find(entry.second);
      return named != found_.end() && wide_places_[named->second.wide] == places_[entry.first];
    });
    if (!names_suffice) {
      gather_candidates(wide_inputs);
      for (std::size_t index = 0; index < inputs.size(); ++index) {
        keep_for_quantiser(graph_.inputs[index], inputs[index]);
      }
      run_reference(graph_, inputs, [&](const Node& node, Bytes& bytes) { visit(node, bytes); });
    }
    return std::move(found_);
  }

 private:
  void gather_candidates(const std::vector<Bytes>& wide_inputs) {
    std::set<TensorId> wanted;
    for (const auto& [optimised, named] : found_) {
      wanted.insert(named.wide);
    }
    for (const auto& [own, optimised] : sought_) {
      candidates_[places_[own]];
    }
    const auto consider = [&](TensorId id) {
      const auto place = candidates_.find(wide_places_[id]);
      if (place != candidates_.end() && is_float(wide_.tensors[id].type)) {
        place->second.push_back(id);
        wanted.insert(id);
      }
    };
    std::ranges::for_each(wide_.inputs, consider);
    for (const Node& node : wide_.nodes) {
      consider(node.output);
      if (is_movement(node.operation)) {
        copies_.insert(node.output);
      }
    }
    gather_wide_values(wide_, wide_inputs, std::move(wanted), wide_values_);
  }

  void keep_for_quantiser(TensorId id, const Bytes& bytes) {
    if (quantiser_inputs_.contains(id)) {
      unrounded_[id] = values_in(graph_.tensors[id], bytes);
    }
  }

  /// A tensor that finds its counterpart takes its values, so that errors do not add up.
  void visit(const Node& node, Bytes& bytes) {
    const TensorId id = node.output;
    const Tensor& tensor = graph_.tensors[id];
    const auto source = node.inputs.empty() ? unrounded_.end() : unrounded_.find(node.inputs[0]);
    const bool has_source = source != unrounded_.end();
    is_rounded_[id] = is_product(node.operation) ||
                      std::ranges::any_of(
                          node.inputs, [&](TensorId input) -> bool { return is_rounded_[input]; });
    if (has_source && quantises_to_one_grid(graph_, node)) {
      const Scaling scaling = scaling_of(graph_, node);
      unrounded_[id] = scaling.clamp(source->second);
      if (const std::vector<float>* exact = seek(id, unrounded_[id], scaling)) {
        unrounded_[id] = *exact;
        store_nearest(*exact, scaling.grid, tensor.type, bytes);
      }
    } else if (is_dequantise(graph_, node)) {
      if (has_source) {
        store_reals(tensor.type, source->second, bytes.data());
      } else if (!graph_.tensors[node.inputs[0]].is_constant) {
        is_rounded_[id] = true;
      }
    }
    if (sought_.contains(id) && is_float(tensor.type)) {
      if (const std::vector<float>* exact = seek(id, values_in(tensor, bytes), {})) {
        store_nearest(*exact, {}, tensor.type, bytes);
      }
    }
    keep_for_quantiser(id, bytes);
    for (const TensorId input : node.inputs) {
      if (--uses_[input] == 0) {
        unrounded_.erase(input);
      }
    }
  }

  /// Records the tensor's counterpart, and gives its values. A name counts if it has the right
  /// place or the right values, unless another candidate is much nearer.
  const std::vector<float>* seek(TensorId id, const std::vector<float>& values,
                                 const Scaling& scaling) {
    const auto sought = sought_.find(id);
    if (sought == sought_.end()) {
      return nullptr;
    }
    const auto distance_to = [&](TensorId wide) {
      const std::vector<float>& exact = wide_values_.at(wide);
      return error_of(values, {}, scaling.clamp(exact)) +
             (kClippingWeight * error_of(values, {}, exact));
    };
    const double farthest = is_rounded_[id] ? kFarthestAfterRounding : kFarthestOtherwise;
    double to_beat = farthest;
    std::optional<Counterpart> best;
    if (const auto named = found_.find(sought->second); named != found_.end()) {
      const double distance = distance_to(named->second.wide);
      if (distance < farthest || wide_places_[named->second.wide] == places_[id]) {
        best = named->second;
        to_beat = std::min(farthest, distance / 2);
      }
      found_.erase(named);
    }
    for (const TensorId wide : candidates_.at(places_[id])) {
      // Of equal tensors the last that computes is the result of a node such as Clip.
      const bool wins_ties = best && best->is_by_structure && !copies_.contains(wide);
      const double distance = distance_to(wide);
      if (distance < to_beat || (wins_ties && distance == to_beat)) {
        best = Counterpart{wide, scaling.grid.scale, scaling.grid.zero, true};
        to_beat = distance;
      }
    }
    if (!best) {
      return nullptr;
    }
    found_[sought->second] = *best;
    is_rounded_[id] = false;
    return &wide_values_.at(best->wide);
  }

  const Graph& graph_;  // unfused
  const Graph& wide_;
  std::vector<Place> places_;
  std::vector<Place> wide_places_;
  Counterparts found_;
  std::vector<int> uses_;  // that have yet to run
  std::vector<bool> is_rounded_;
  std::map<TensorId, TensorId> sought_;  // the same tensor in the optimised graph
  std::set<TensorId> quantiser_inputs_;
  std::map<TensorId, std::vector<float>> unrounded_;  // inputs and results of quantisers
  std::map<Place, std::vector<TensorId>> candidates_;
  WideValues& wide_values_;
  std::set<TensorId> copies_;  // in the float model
};

}  // namespace

Counterparts match_by_structure(const ComparedModels& models, Counterparts named,
                                const std::vector<Bytes>& inputs,
                                const std::vector<Bytes>& wide_inputs, WideValues& wide_values) {
  return StructureMatcher(models, std::move(named), wide_values).match(inputs, wide_inputs);
}

}  // namespace vnpu::compiler
