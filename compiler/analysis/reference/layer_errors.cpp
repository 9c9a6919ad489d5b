#include "compiler/analysis/reference/layer_errors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/analysis/reference/counterpart.hpp"
#include "compiler/analysis/reference/interpreter.hpp"
#include "compiler/analysis/reference/stored_values.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/text.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

void require_same_interface(const ComparedModels& models, std::vector<TensorId> Graph::*list,
                            const char* what) {
  const std::vector<TensorId>& own = models.optimised.*list;
  const std::vector<TensorId>& wide = models.wide.*list;
  if (own.size() != wide.size()) {
    throw InputError(fmt::format("the model has {} {}s, but the float model has {}", own.size(),
                                 what, wide.size()));
  }
  for (std::size_t index = 0; index < own.size(); ++index) {
    const Tensor& left = models.optimised.tensors[own[index]];
    const Tensor& right = models.wide.tensors[wide[index]];
    if (left.shape != right.shape || is_float(left.type) != is_float(right.type)) {
      throw InputError(fmt::format("{} '{}' is {}, but '{}' of the float model is {}", what,
                                   left.name, format_type(left), right.name, format_type(right)));
    }
  }
}

/// The same values, in the types of the float model's inputs.
std::vector<Bytes> widen_inputs(const ComparedModels& models, const std::vector<Bytes>& inputs) {
  std::vector<Bytes> wide;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    Tensor given = models.optimised.tensors[models.optimised.inputs[index]];
    given.data = std::make_shared<const Bytes>(inputs[index]);
    const DataType type = models.wide.tensors[models.wide.inputs[index]].type;
    wide.push_back(*(is_float(type) ? constant_from_reals(type, {}, reals_of(given))
                                    : constant_from_integers(type, {}, integers_of(given)))
                        .data);
  }
  return wide;
}

class ErrorMeter {
 public:
  ErrorMeter(const ComparedModels& models, const std::vector<Bytes>& inputs)
      : graph_(models.optimised),
        wide_(models.wide),
        inputs_(inputs),
        wide_inputs_(widen_inputs(models, inputs)) {
    Counterparts counterparts =
        match_by_structure(models, match_by_name(models), inputs_, wide_inputs_, values_);
    for (std::size_t index = 0; index < graph_.outputs.size(); ++index) {
      counterparts[graph_.outputs[index]] = Counterpart{wide_.outputs[index]};
    }
    for (const Node& node : graph_.nodes) {
      producers_[node.output] = &node;
      const auto entry = counterparts.find(node.output);
      const Counterpart* found = entry == counterparts.end() ? nullptr : &entry->second;
      // A second form of one tensor, such as its dequantisation, is no layer.
      if (found != nullptr && !wanted_.contains(found->wide) && add_layer(node, *found)) {
        wanted_.insert(found->wide);
      }
    }
  }

  ModelErrors measure(const GraphRunner& run) && {
    gather_wide_values(wide_, wide_inputs_, wanted_, values_);
    run_reference(graph_, inputs_, [&](const Node& node, Bytes& bytes) {
      if (const auto found = layers_.find(node.output); found != layers_.end()) {
        auto& [counterpart, layer] = found->second;
        layer.own = error_in(node.output, bytes);
        store_nearest(values_.at(counterpart.wide), counterpart, layer.type, bytes);
      }
    });

    Graph observed = graph_;
    for (const auto& [id, layer] : layers_) {
      observed.outputs.push_back(id);
    }
    const std::vector<Bytes> results = run(observed);
    ModelErrors errors;
    for (std::size_t index = 0; index < results.size(); ++index) {
      const TensorId id = observed.outputs[index];
      if (index < wide_.outputs.size()) {
        errors.outputs.push_back(
            {graph_.tensors[id].name, error_of(values_in(graph_.tensors[id], results[index]), {},
                                               values_.at(wide_.outputs[index]))});
      } else {
        errors.layers.push_back(layers_[id].second);
        errors.layers.back().total = error_in(id, results[index]);
      }
    }
    std::ranges::stable_sort(errors.layers, std::greater(), &LayerError::own);
    return errors;
  }

 private:
  /// A layer is the nodes back to the tensors of other layers, unless they only copy. A product
  /// names it, or else its last node that computes.
  bool add_layer(const Node& last, const Counterpart& counterpart) {
    const Node* chief = nullptr;
    std::vector<std::string> onnx_nodes;
    std::vector<std::string> products;
    std::set<TensorId> seen;
    std::set<std::string> onnx_nodes_of_products;  // a pass may have split one product
    const auto is_new_product = [&](const Node& node) {
      return node.onnx_nodes.empty() || std::ranges::any_of(node.onnx_nodes, [&](const auto& name) {
               return !onnx_nodes_of_products.contains(name);
             });
    };
    for (std::vector pending{&last}; !pending.empty();) {
      const Node* node = pending.back();
      pending.pop_back();
      if (!is_movement(node->operation) &&
          (chief == nullptr || (is_product(node->operation) && !is_product(chief->operation)))) {
        chief = node;
      }
      if (is_product(node->operation) && is_new_product(*node)) {
        products.insert(products.begin(), node->name);
        onnx_nodes_of_products.insert(node->onnx_nodes.begin(), node->onnx_nodes.end());
      }
      onnx_nodes.insert(onnx_nodes.begin(), node->onnx_nodes.begin(), node->onnx_nodes.end());
      for (const TensorId input : node->inputs) {
        if (producers_.contains(input) && !layers_.contains(input) && seen.insert(input).second) {
          pending.push_back(producers_[input]);
        }
      }
    }
    if (chief != nullptr) {
      layers_[last.output] = {counterpart,
                              {chief->name, onnx_nodes, wide_.tensors[counterpart.wide].name,
                               graph_.tensors[last.output].type}};
      LayerError& layer = layers_[last.output].second;
      layer.is_by_structure = counterpart.is_by_structure;
      layer.products = std::move(products);
    }
    return chief != nullptr;
  }

  double error_in(TensorId id, const Bytes& bytes) {
    const Counterpart& counterpart = layers_[id].first;
    return error_of(values_in(graph_.tensors[id], bytes), counterpart,
                    values_.at(counterpart.wide));
  }

  const Graph& graph_;
  const Graph& wide_;
  const std::vector<Bytes>& inputs_;
  std::vector<Bytes> wide_inputs_;
  std::map<TensorId, const Node*> producers_;
  std::map<TensorId, std::pair<Counterpart, LayerError>> layers_;  // by result
  std::set<TensorId> wanted_;                                      // the layers' counterparts
  WideValues values_;
};

}  // namespace

ModelErrors measure_errors(const ComparedModels& models, const std::vector<Bytes>& inputs,
                           const GraphRunner& run) {
  require_same_interface(models, &Graph::inputs, "input");
  require_same_interface(models, &Graph::outputs, "output");
  return ErrorMeter(models, inputs).measure(run);
}

}  // namespace vnpu::compiler
