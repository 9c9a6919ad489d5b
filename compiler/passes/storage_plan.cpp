#include "compiler/passes/storage_plan.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <cstdint>
#include <map>
#include <string>

#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "compiler/passes/value_kinds.hpp"

namespace vnpu::compiler {
namespace {

/// Of two float types, the one with more range.
DataType wider_of(DataType a, DataType b) {
  return a == DataType::f32 || b == DataType::f16 ? a : b;
}

/// Whether its result is no larger than a computed input, or is a vector. Such is the scale of each
/// column of a dynamically quantised product, which is too small for f16.
bool stays_small(const Graph& graph, const Node& node) {
  const Tensor& output = graph.tensors[node.output];
  return long_axes(output.shape) <= 1 || std::ranges::any_of(node.inputs, [&](TensorId id) {
           const Tensor& input = graph.tensors[id];
           return !input.is_constant && element_count(input.shape) == element_count(output.shape);
         });
}

/// Such as the raw sums of an integer product, which 16 bits do not hold.
bool converts_wide_integers(const Graph& graph, const Node& node) {
  const auto* map = std::get_if<Map>(&node.operation);
  const DataType type = graph.tensors[node.inputs[0]].type;
  return map != nullptr && is_wide_integer(type) &&
         map->expression == conversion(type, DataType::f32);
}

/// Only the matrix unit multiplies by integer weights or by quantised attention weights, and it has
/// no f32.
bool needs_matrix_unit(const Graph& graph, const Node& node) {
  const auto* attention = std::get_if<Attention>(&node.operation);
  const std::size_t operands = attention != nullptr ? kAttentionOperands : node.inputs.size();
  return (attention != nullptr && !attention->weight.terms.empty()) ||
         std::any_of(node.inputs.begin(), node.inputs.begin() + static_cast<int>(operands),
                     [&](TensorId id) { return is_narrow_integer(graph.tensors[id].type); });
}

/// Tensors that movements join form a group, and share a type. A group may be wide in two ways. One
/// that is `required` to be makes the products that read it wide too. One that is only `preferred`
/// to be is narrow if a narrow product reads it.
class StoragePlanner {
 public:
  StoragePlanner(const Graph& graph, DataType narrow)
      : graph_(graph),
        narrow_(narrow),
        groups_(graph.tensors.size()),
        required_(graph.tensors.size(), narrow),
        is_preferred_(graph.tensors.size()),
        is_chosen_(graph.tensors.size()),
        plan_{.operands = std::vector(graph.nodes.size(), narrow)} {
    for (const Node& node : graph.nodes) {
      for (const TensorId input : node.inputs) {
        if (copies_elements(node.operation) && !graph.tensors[input].is_constant &&
            graph.tensors[input].type == DataType::f32) {
          groups_.union_set(input, node.output);
        }
      }
    }
  }

  StoragePlan plan(const WideChoices& choices) && {
    follow_choices(choices);
    const std::vector<bool> is_square = find_squares(graph_);
    const std::vector<bool> is_index = find_index_values(graph_);
    for (const Node& node : graph_.nodes) {
      if (is_square[node.output]) {
        require(node.output, DataType::f32);
      }
      if (is_index[node.output]) {
        is_preferred_[group(node.output)] = true;
        operands_of(node) = DataType::f32;
      }
    }
    prefer_statistics(is_square);
    prefer_coordinates();
    choose_operands();
    for (const Node& node : graph_.nodes) {
      if (graph_.tensors[node.output].stays_wide) {
        is_preferred_[group(node.output)] = true;
      }
    }
    for (const auto* list : {&graph_.inputs, &graph_.outputs}) {
      std::ranges::for_each(*list, [&](TensorId id) { is_preferred_[group(id)] = true; });
    }
    for (TensorId id = 0; id < std::ssize(graph_.tensors); ++id) {
      plan_.tensors.push_back(graph_.tensors[id].type);
      plan_.is_chosen.push_back(is_chosen_[group(id)] && plan_.tensors.back() == DataType::f32);
    }
    for (const Node& node : graph_.nodes) {
      if (DataType& type = plan_.tensors[node.output]; type == DataType::f32) {
        type = is_preferred_[group(node.output)] ? type : required_[group(node.output)];
      }
    }
    return std::move(plan_);
  }

 private:
  std::size_t group(TensorId id) { return groups_.find_set(id); }

  DataType& operands_of(const Node& node) { return plan_.operands[&node - graph_.nodes.data()]; }

  void require(TensorId id, DataType type) {
    required_[group(id)] = wider_of(required_[group(id)], type);
  }

  void choose(TensorId id, DataType type) {
    require(id, type);
    is_chosen_[group(id)] = true;
  }

  void follow_choices(const WideChoices& choices) {
    std::vector<float> degrees(graph_.tensors.size());
    const auto apply = [&](TensorId id, const WideChoice& choice) {
      choose(id, choice.type);
      degrees[id] = choice.spreads ? std::max(degrees[id], 1.0F) : degrees[id];
    };
    for (TensorId id = 0; id < std::ssize(graph_.tensors); ++id) {
      if (const auto found = choices.sources.find(graph_.tensors[id].name);
          found != choices.sources.end()) {
        apply(id, found->second);
      }
    }
    for (const Node& node : graph_.nodes) {
      degrees[node.output] = degree_of(node, degrees);
      spread_to(node, degrees);
      for (const std::string& name : node.onnx_nodes) {
        const auto found = choices.nodes.find(name);
        if (found == choices.nodes.end()) {
          continue;
        }
        apply(node.output, found->second);
        if (found->second.operands) {
          operands_of(node) = wider_of(operands_of(node), found->second.type);
          std::ranges::for_each(node.inputs, [&](TensorId id) { is_preferred_[group(id)] = true; });
        }
      }
    }
  }

  /// A result that grows with a chosen tensor takes its type. What is added to it, as a branch is
  /// to a residual stream, may be as large.
  void spread_to(const Node& node, const std::vector<float>& degrees) {
    for (const TensorId id : node.inputs) {
      const bool copies_constant =
          copies_elements(node.operation) && graph_.tensors[id].is_constant;
      if (copies_constant ? is_chosen_[group(id)] : degrees[node.output] > 0 && degrees[id] > 0) {
        choose(node.output, required_[group(id)]);
      }
    }
    if (degrees[node.output] > 0 && std::holds_alternative<Map>(node.operation)) {
      std::ranges::for_each(node.inputs, [&](TensorId id) { is_preferred_[group(id)] = true; });
    }
  }

  /// Statistics are the results of reductions, and what Maps make of wide tensors alone. A model's
  /// input counts as wide where a statistic is taken off it on the way to another.
  void prefer_statistics(const std::vector<bool>& is_square) {
    std::vector<bool> is_input(graph_.tensors.size());
    std::ranges::for_each(graph_.inputs, [&](TensorId id) { is_input[group(id)] = true; });
    std::vector<bool> feeds_statistic(graph_.tensors.size());
    for (const Node& node : graph_.nodes) {
      if (std::holds_alternative<Reduce>(node.operation) || is_square[node.output]) {
        std::ranges::for_each(node.inputs, [&](TensorId id) { feeds_statistic[group(id)] = true; });
      }
    }
    const auto is_statistic = [&](TensorId id) {
      return !graph_.tensors[id].is_constant &&
             (is_preferred_[group(id)] || required_[group(id)] != narrow_);
    };
    for (const Node& node : graph_.nodes) {
      const bool centres =
          feeds_statistic[group(node.output)] && std::ranges::any_of(node.inputs, is_statistic);
      const auto is_wide = [&](TensorId id) {
        return graph_.tensors[id].is_constant || (centres && is_input[group(id)]) ||
               (is_statistic(id) && (centres || !is_chosen_[group(id)]));
      };
      if (std::holds_alternative<Reduce>(node.operation) || converts_wide_integers(graph_, node) ||
          (std::holds_alternative<Map>(node.operation) &&
           std::ranges::all_of(node.inputs, is_wide) && stays_small(graph_, node))) {
        is_preferred_[group(node.output)] = true;
      }
    }
  }

  /// Coordinates are the values on their way to indices. A shallow product that gives those, or
  /// angles or other values that the importer keeps wide, runs in f32.
  void prefer_coordinates() {
    const std::vector<bool> becomes_index = find_future_indices(graph_);
    std::vector<bool> needs_digits(graph_.tensors.size());  // by group
    for (const Node& node : graph_.nodes) {
      if (becomes_index[node.output]) {
        is_preferred_[group(node.output)] = true;
      }
      if (becomes_index[node.output] || graph_.tensors[node.output].stays_wide) {
        needs_digits[group(node.output)] = true;
      }
    }
    for (const Node& node : graph_.nodes) {
      if (needs_digits[group(node.output)] && is_shallow_product(graph_, node) &&
          !needs_matrix_unit(graph_, node)) {
        operands_of(node) = DataType::f32;
      }
    }
  }

  void choose_operands() {
    for (const Node& node : graph_.nodes) {
      if (!multiplies_matrices(node)) {
        continue;
      }
      const auto* attention = std::get_if<Attention>(&node.operation);
      DataType& type = operands_of(node);
      for (std::size_t index = 0; index < node.inputs.size(); ++index) {
        if (attention == nullptr || index < kAttentionOperands) {
          type = wider_of(type, required_[group(node.inputs[index])]);
        }
      }
      if (attention != nullptr && attention->is_cached) {
        type = narrow_;  // that of its caches
      } else if (type == DataType::f32 && needs_matrix_unit(graph_, node)) {
        type = DataType::bf16;
      }
      if (is_product(node.operation) && type == narrow_) {
        std::ranges::for_each(node.inputs, [&](TensorId id) { is_preferred_[group(id)] = false; });
      }
    }
  }

  const Graph& graph_;
  DataType narrow_;
  boost::disjoint_sets_with_storage<> groups_;
  std::vector<DataType> required_;  // by group, as are the next two
  std::vector<bool> is_preferred_;
  std::vector<bool> is_chosen_;
  StoragePlan plan_;
};

}  // namespace

StoragePlan plan_storage(const Graph& graph, DataType narrow, const WideChoices& choices) {
  return StoragePlanner(graph, narrow).plan(choices);
}

}  // namespace vnpu::compiler
