// A product whose weights are picked from a stack at run time gets the one form for which the
// lowering fetches the chosen matrices straight into the matrix unit's slots.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "compiler/graph/edit.hpp"
#include "compiler/graph/shape.hpp"
#include "compiler/patterns/patterns.hpp"
#include "compiler/patterns/tracer.hpp"

namespace vnpu::compiler {
namespace {

struct ChosenMatrices {
  const Node* gather = nullptr;
  std::int64_t experts = 0;
  bool is_transposed = false;  // the stack has them so, as seen from the product
};

Shape last_axes_swapped(std::size_t rank) {
  Shape permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  std::swap(permutation[rank - 1], permutation[rank - 2]);
  return permutation;
}

std::optional<ChosenMatrices> find_chosen_matrices(const Tracer& tracer, TensorId operand) {
  ChosenMatrices chosen;
  Shape matrix(tracer.shape(operand).end() - 2, tracer.shape(operand).end());
  const Node* node = tracer.producer(operand);
  for (; node != nullptr && !std::holds_alternative<Gather>(node->operation);
       node = tracer.producer(node->inputs[0])) {
    const Shape& shape = tracer.shape(node->output);
    const auto* transpose = std::get_if<Transpose>(&node->operation);
    if (transpose != nullptr && shape.size() >= 2 &&
        transpose->permutation == last_axes_swapped(shape.size()) &&
        std::equal(matrix.begin(), matrix.end(), shape.end() - 2)) {
      chosen.is_transposed = !chosen.is_transposed;
      std::swap(matrix[0], matrix[1]);
    } else if (!std::holds_alternative<Reshape>(node->operation)) {
      return std::nullopt;
    }
  }
  if (node == nullptr || !tracer.is_static(node->inputs[0]) || tracer.is_static(node->inputs[1])) {
    return std::nullopt;
  }
  const std::int64_t axis = std::get<Gather>(node->operation).axis;
  const Shape& stack = tracer.shape(node->inputs[0]);
  chosen.gather = node;
  chosen.experts = stack[axis];
  // A table of two axes that is read as it is holds embeddings, not matrices.
  const bool picks_matrices = dense_strides(stack)[axis] == element_count(matrix) &&
                              dense_strides(tracer.shape(node->inputs[1]))[axis] == 1 &&
                              element_count(stack) == chosen.experts * element_count(matrix) &&
                              std::ranges::min(matrix) > 1;
  return picks_matrices ? std::optional(chosen) : std::nullopt;
}

TensorId with_last_axes_swapped(Splicer& splicer, const Graph& graph, TensorId id) {
  const Tensor tensor = graph.tensors[id];
  const Shape permutation = last_axes_swapped(tensor.shape.size());
  const Shape shape = permuted(tensor.shape, permutation);
  return std::min(shape.back(), shape.end()[-2]) == 1
             ? splicer.reshape(id, shape)
             : splicer.add(Transpose{permutation}, {id}, tensor.type, shape);
}

/// With the weights as input `side`. Those on the left go to the right: W x = (x' W')'.
void rebuild_product(Splicer& splicer, const Graph& graph, const Node& product, std::size_t side,
                     const ChosenMatrices& chosen) {
  const std::size_t rank = std::max<std::size_t>(graph.tensors[product.output].shape.size(), 3);
  const auto shape_of = [&](TensorId id) { return with_rank(graph.tensors[id].shape, rank); };
  const auto swapped_if = [&](bool swaps, const Shape& shape) {
    return swaps ? permuted(shape, last_axes_swapped(rank)) : shape;
  };
  const bool is_left = side == 0;
  const Shape operand = shape_of(product.inputs[side]);
  const Shape stored = swapped_if(
      chosen.is_transposed, with_rank({chosen.experts, operand.end()[-2], operand.back()}, rank));
  Shape picks = operand;
  std::fill(picks.end() - 2, picks.end(), 1);

  splicer.begin_replacing(product.output, product.name);
  TensorId stack = splicer.reshape(chosen.gather->inputs[0], stored);
  if (chosen.is_transposed != is_left) {
    stack = with_last_axes_swapped(splicer, graph, stack);
  }
  const TensorId indices = splicer.reshape(chosen.gather->inputs[1], picks);
  const TensorId weights =
      splicer.add(Gather{static_cast<std::int64_t>(rank) - 3}, {stack, indices},
                  graph.tensors[stack].type, swapped_if(is_left, operand));
  splicer.credit(chosen.gather->onnx_nodes);
  TensorId rows = splicer.reshape(product.inputs[1 - side], shape_of(product.inputs[1 - side]));
  rows = is_left ? with_last_axes_swapped(splicer, graph, rows) : rows;
  const Shape shape = swapped_if(is_left, shape_of(product.output));
  const TensorId result = splicer.add(MatrixProduct{plain_stage(shape.back())}, {rows, weights},
                                      graph.tensors[product.output].type, shape);
  splicer.credit(product.onnx_nodes);
  splicer.give(Reshape{}, {is_left ? with_last_axes_swapped(splicer, graph, result) : result});
}

/// Where the indices come from, past their conversions. A TopK joins one tensor for each rank.
TensorId router_of(const Tracer& tracer, TensorId indices) {
  const auto is_dynamic = [&](TensorId id) { return !tracer.is_static(id); };
  for (const Node* node = tracer.producer(indices);
       node != nullptr && std::ranges::count_if(node->inputs, is_dynamic) == 1 &&
       tracer.elements(*std::ranges::find_if(node->inputs, is_dynamic)) == tracer.elements(indices);
       node = tracer.producer(indices)) {
    indices = *std::ranges::find_if(node->inputs, is_dynamic);
  }
  return indices;
}

}  // namespace

void route_experts(Graph& graph) {
  const Tracer tracer(graph);
  Splicer splicer(graph);
  std::set<TensorId> routers;
  for (const Node& node : graph.nodes) {
    if (!std::holds_alternative<MatrixProduct>(node.operation) || node.inputs.size() != 2 ||
        !is_float(graph.tensors[node.inputs[0]].type) ||
        *stage_of(node.operation) != plain_stage(tracer.shape(node.output).back())) {
      continue;
    }
    for (const std::size_t side : {1, 0}) {
      const std::optional<ChosenMatrices> chosen = find_chosen_matrices(tracer, node.inputs[side]);
      if (!chosen) {
        continue;
      }
      rebuild_product(splicer, graph, node, side, *chosen);
      const TensorId router = router_of(tracer, chosen->gather->inputs[1]);
      const Node* ranks = tracer.made_by<Concat>(router);
      if (routers.insert(router).second) {
        graph.patterns.push_back(
            {"mixture of experts",
             tracer.producer(router) != nullptr ? tracer.producer(router)->name : node.name,
             fmt::format("{} of {} experts are chosen and fetched",
                         ranks != nullptr ? ranks->inputs.size() : 1, chosen->experts)});
      }
      break;
    }
  }
  std::move(splicer).apply();
}

}  // namespace vnpu::compiler
