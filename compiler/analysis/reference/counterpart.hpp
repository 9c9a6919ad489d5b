#pragma once

#include <map>
#include <set>
#include <vector>

#include "compiler/analysis/reference/layer_errors.hpp"

// Finds and compares the tensors of the float model that a model's tensors stand for.

namespace vnpu::compiler {

/// A tensor of the model is (element - zero) x scale of the tensor `wide` of the float model.
struct Counterpart {
  TensorId wide = 0;
  float scale = 1;
  float zero = 0;
  bool is_by_structure = false;
};

/// By tensor of the optimised graph.
using Counterparts = std::map<TensorId, Counterpart>;

/// By the names that quantisers give.
Counterparts match_by_name(const ComparedModels& models);

/// Values of the float model's tensors, by tensor.
using WideValues = std::map<TensorId, std::vector<float>>;

/// Adds the values of `wanted` and of the outputs. It runs the float model only if some are
/// missing.
void gather_wide_values(const Graph& wide, const std::vector<Bytes>& inputs,
                        std::set<TensorId> wanted, WideValues& values);

/// Completes and corrects `named`, unless it leaves no doubt. That runs both models on the host,
/// and leaves the values of all counterparts in `wide_values`.
Counterparts match_by_structure(const ComparedModels& models, Counterparts named,
                                const std::vector<Bytes>& inputs,
                                const std::vector<Bytes>& wide_inputs, WideValues& wide_values);

/// Whether a node is a QuantizeLinear with one constant scale and zero point.
bool quantises_to_one_grid(const Graph& graph, const Node& node);

/// The scale and zero point of such a node.
Counterpart grid_of_quantiser(const Graph& graph, const Node& quantise);

/// The relative L2 error of what `stored` stands for.
double error_of(const std::vector<float>& stored, const Counterpart& counterpart,
                const std::vector<float>& wanted);

/// Stores the nearest to `values` that a tensor of `type` can hold.
void store_nearest(std::vector<float> values, const Counterpart& counterpart, DataType type,
                   Bytes& bytes);

}  // namespace vnpu::compiler
