// Operators that depend on the order of the elements along an axis.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compiler/frontend/onnx/operators/indexing.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/frontend/onnx/operators/selection.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// The position on `axis` of the first or last element that equals `wanted`. A NaN equals a NaN
/// here, so that one is always found.
TensorId find_position(GraphBuilder& build, TensorId values, TensorId wanted, std::int64_t axis,
                       bool takes_last) {
  const std::int64_t extent = build.shape(values)[axis];
  const TensorId positions = positions_along(build, extent, axis, build.rank(values));
  const TensorId candidates = build.map({values, wanted, positions}, [&](const Formulas& in) {
    const Formula none = in[2].constant(takes_last ? 0 : static_cast<double>(extent - 1));
    Formula found = compute(Function::select, compute(Function::equal, in[0], in[1]), in[2], none);
    if (is_float(in[0].type())) {
      found = compute(Function::select, compute(Function::equal, in[0], in[0]), found, in[2]);
    }
    return found;
  });
  return reduce_axes(build, takes_last ? Reducer::maximum : Reducer::minimum, candidates, {axis});
}

auto import_extreme_position(Reducer reducer) {
  return [reducer](OnnxNode& node) {
    GraphBuilder& build = node.build;
    const TensorId values = node.number_input(0);
    const std::int64_t axis = normalise_axis(node.integer("axis", 0), build.rank(values));
    require_valid(build.shape(values)[axis] > 0, fmt::format("axis {} has no elements", axis));
    const TensorId position =
        find_position(build, values, reduce_axes(build, reducer, values, {axis}), axis,
                      node.integer("select_last_index", 0) != 0);
    Shape shape = build.shape(position);
    if (node.integer("keepdims", 1) == 0) {
      shape.erase(shape.begin() + axis);
    }
    node.give(build.reshape(build.convert(position, DataType::i64), shape));
  };
}

void import_hardmax(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const TensorId input = node.float_input(0);
  const auto [shape, axis] = softmax_rows(node);
  const TensorId rows = build.reshape(input, shape);
  const TensorId position =
      find_position(build, rows, reduce_axes(build, Reducer::maximum, rows, {axis}), axis, false);
  const TensorId is_there =
      build.map({position, positions_along(build, shape[axis], axis, std::ssize(shape))},
                [](const Formulas& in) { return compute(Function::equal, in[0], in[1]); });
  node.give(build.reshape(build.convert(is_there, build.type(input)), build.shape(input)));
}

void import_top_k(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const TensorId values = node.number_input(0);
  const Shape shape = build.shape(values);
  const std::int64_t axis = normalise_axis(node.integer("axis", -1), std::ssize(shape));
  const Shape count = node.has_input(1) ? node.integers_from(1) : Shape{node.integer("k")};
  require_valid(count.size() == 1 && count[0] >= 0 && count[0] <= shape[axis],
                fmt::format("k must be one number from 0 to {}", shape[axis]));
  Shape order = axes_from(0, std::ssize(shape));
  std::swap(order[axis], order.back());
  Shape chosen = permuted(shape, order);
  chosen.back() = count[0];
  if (element_count(chosen) == 0) {
    const TensorId none = build.slice(values, axis, 0, count[0]);
    node.give_all({none, build.convert(none, DataType::i64)});
    return;
  }
  const TensorId rows = build.reshape(build.transpose(values, order),
                                      {element_count(shape) / shape[axis], shape[axis]});
  const TensorId best = best_positions(build, rows, count[0], node.integer("largest", 1) != 0);
  const TensorId indices = build.transpose(build.reshape(best, chosen), order);
  node.give(gather_along(build, values, indices, axis));
  if (node.outputs.size() > 1) {
    node.outputs[1] = build.convert(indices, DataType::i64);
  }
}

/// Hillis and Steele's scan: each step joins the results at twice the distance. Floats stay f32.
void import_scan(OnnxNode& node, const Shape& listed, float nothing,
                 Formula (*join)(Formula, Formula)) {
  GraphBuilder& build = node.build;
  const DataType given = build.type(node.number_input(0));
  const DataType type = is_float(given) ? DataType::f32 : given;
  const Shape shape = build.shape(node.input(0));
  const Shape axes = normalise_axes(listed, std::ssize(shape));
  require_valid(axes.size() == 1, "it takes one axis");
  const std::int64_t direction = node.integer("reverse", 0) != 0 ? 1 : -1;
  const Tensor neutral = constant_from_reals(type, {}, {nothing});
  TensorId results = build.convert(node.input(0), type);
  const auto shifted = [&](std::int64_t distance) {
    Slice slice{Shape(shape.size(), 0), Shape(shape.size(), 1), integers_of(neutral)[0]};
    slice.start[axes[0]] = direction * distance;
    return build.emit(slice, {results}, type, shape);
  };
  results = node.integer("exclusive", 0) != 0 ? shifted(1) : results;
  for (std::int64_t distance = 1; distance < shape[axes[0]]; distance *= 2) {
    results = build.map({results, shifted(distance)},
                        [&](const Formulas& in) { return join(in[0], in[1]); });
    build.graph().tensors[results].stays_wide = true;
  }
  node.give(build.convert(results, given));
}

void import_logarithmic_scan(OnnxNode& node) {
  require_valid(is_float(node.build.type(node.input(0))), "its input must be floats");
  import_scan(node, {node.integer("axis", 0)}, -INFINITY, [](Formula a, Formula b) {
    // Equal infinities are no distance apart.
    const Formula distance = compute(Function::select, compute(Function::equal, a, b),
                                     a.constant(0), compute(Function::absolute, a - b));
    return compute(Function::maximum, a, b) +
           compute(Function::log, compute(Function::exp, -distance) + 1);
  });
}

}  // namespace

OnnxOperators ranking_operators() {
  constexpr const char* kAttributes = "axis keepdims select_last_index";
  return {
      {"ArgMax", 1, 1, kAttributes, "", import_extreme_position(Reducer::maximum)},
      {"ArgMin", 1, 1, kAttributes, "", import_extreme_position(Reducer::minimum)},
      {"Hardmax", 1, 1, "axis", "", import_hardmax},
      {"TopK", 1, 2, "axis k largest", "NaN is the greatest value.", import_top_k},
      {"CumSum", 2, 2, "exclusive reverse", "",
       [](OnnxNode& node) { import_scan(node, node.integers_from(1), 0, operator+); }},
      {"CumProd", 2, 2, "exclusive reverse", "",
       [](OnnxNode& node) { import_scan(node, node.integers_from(1), 1, operator*); }},
      {"LogCumSumExp", 1, 1, "axis", "", import_logarithmic_scan},
  };
}

}  // namespace vnpu::compiler
