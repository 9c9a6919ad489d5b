#include "compiler/frontend/onnx/operators/reduction.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// Reduces over the node's axes, which keep an extent of 1.
using ReduceStep = std::function<TensorId(Reducer, TensorId)>;
using Recipe = std::function<TensorId(OnnxNode&, const ReduceStep&)>;

TensorId apply_to_each(GraphBuilder& build, Function function, TensorId input) {
  return build.map({input}, [&](const Formulas& in) { return compute(function, in[0]); });
}

double result_of_nothing(Reducer reducer) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (reducer >= Reducer::minimum) {
    return reducer == Reducer::minimum ? kInfinity : -kInfinity;
  }
  return reducer == Reducer::product ? 1 : 0;
}

void import_reduce(OnnxNode& node, const Recipe& recipe) {
  GraphBuilder& build = node.build;
  const TensorId input = node.input(0);
  Shape axes = normalise_axes(node.list("axes", 1).value_or(Shape{}), build.rank(input));
  if (axes.empty() && node.integer("noop_with_empty_axes", 0) == 0) {
    axes = axes_from(0, build.rank(input));
  }
  const TensorId reduced = recipe(node, [&](Reducer reducer, TensorId values) {
    return reduce_axes(build, reducer, values, axes);
  });
  const Shape all = build.shape(reduced);
  Shape kept;
  for (std::int64_t axis = 0; axis < std::ssize(all); ++axis) {
    if (node.integer("keepdims", 1) != 0 || std::ranges::find(axes, axis) == axes.end()) {
      kept.push_back(all[axis]);
    }
  }
  node.give(build.reshape(build.convert(reduced, build.type(input)), kept));
}

OnnxOperator reduce_operator(const char* name, const Recipe& recipe) {
  return {name, 1,
          2,    "axes keepdims noop_with_empty_axes",
          "",   [recipe](OnnxNode& node) { import_reduce(node, recipe); }};
}

Recipe plain_reduce(Reducer reducer) {
  return [reducer](OnnxNode& node, const ReduceStep& reduce) {
    const bool is_mask = node.build.type(node.input(0)) == DataType::mask;
    return reduce(reducer,
                  is_mask ? node.build.convert(node.input(0), DataType::u8) : node.input(0));
  };
}

/// That of integers is rounded toward zero. Their quotients and remainders are summed apart, so
/// that the sum cannot overflow.
TensorId arithmetic_mean(OnnxNode& node, const ReduceStep& reduce) {
  GraphBuilder& build = node.build;
  const TensorId input = node.number_input(0);
  if (is_float(build.type(input))) {
    return reduce(Reducer::mean, input);
  }
  const TensorId x = size_of(build.type(input)) == 8 ? input : build.convert(input, DataType::i64);
  const TensorId sum = reduce(Reducer::sum, x);
  const std::int64_t terms =
      element_count(build.shape(x)) / std::max<std::int64_t>(element_count(build.shape(sum)), 1);
  const auto count = static_cast<double>(terms);
  const auto by_count = [&](Function function, TensorId values) {
    return build.map({values}, [&](const Formulas& in) {
      return compute(function, in[0], in[0].constant(count));
    });
  };
  if (x != input || count == 0) {
    return by_count(Function::divide, sum);
  }
  const TensorId wholes = reduce(Reducer::sum, by_count(Function::divide, x));
  const TensorId rests = reduce(Reducer::sum, by_count(Function::remainder, x));
  return build.map({wholes, rests}, [&](const Formulas& in) {
    const Formula zero = in[0].constant(0);
    const Formula whole = in[0] + (in[1] / in[1].constant(count));
    const Formula rest = compute(Function::remainder, in[1], in[1].constant(count));
    const auto are_opposed = [&](Formula negative, Formula positive) {
      return compute(Function::bit_and, compute(Function::less, negative, zero),
                     compute(Function::less, zero, positive))
          .as(zero.type());
    };
    return whole + are_opposed(whole, rest) - are_opposed(rest, whole);
  });
}

TensorId input_as_f32(OnnxNode& node) {
  return node.build.convert(node.float_input(0), DataType::f32);
}

TensorId sum_of_magnitudes(OnnxNode& node, const ReduceStep& reduce) {
  return reduce(Reducer::sum, apply_to_each(node.build, Function::absolute, node.number_input(0)));
}

TensorId sum_of_squares(OnnxNode& node, const ReduceStep& reduce) {
  const TensorId x =
      is_float(node.build.type(node.input(0))) ? input_as_f32(node) : node.number_input(0);
  return reduce(Reducer::sum,
                node.build.map({x}, [](const Formulas& in) { return in[0] * in[0]; }));
}

/// The norm of 64-bit integers `x`, whose squares add up to `wrapped` modulo 2^64. A second sum, in
/// f32, shows whether that has overflowed, and then stands in for it.
TensorId norm_of_64_bits(GraphBuilder& build, TensorId x, TensorId wrapped,
                         const ReduceStep& reduce) {
  build.graph().narrowings.push_back(
      fmt::format("Node '{}' computes a norm of 2^32 or more in f32.", build.node_name()));
  const TensorId squares = build.map({x}, [](const Formulas& in) {
    const Formula real = in[0].as(DataType::f32);
    return real * real;
  });
  const TensorId rounded = reduce(Reducer::sum, squares);
  build.graph().tensors[squares].stays_wide = true;
  build.graph().tensors[rounded].stays_wide = true;
  return build.map({wrapped, rounded}, [type = build.type(x)](const Formulas& in) {
    const Formula lost = in[1] - in[0].as(DataType::f32);
    const Formula is_whole = compute(Function::less, lost, lost.constant(0x1p63));
    const Formula exact = whole_square_root(in[0]).as(type);
    return compute(Function::select, is_whole, exact,
                   compute(Function::square_root, in[1]).as(type));
  });
}

TensorId euclidean_norm(OnnxNode& node, const ReduceStep& reduce) {
  GraphBuilder& build = node.build;
  const DataType type = build.type(node.number_input(0));
  if (is_float(type)) {
    return apply_to_each(build, Function::square_root, sum_of_squares(node, reduce));
  }
  // Up to 32 bits, the sum overflows only if the norm does not fit its own type.
  const bool is_wide = size_of(type) == 8;
  const TensorId x = build.convert(
      node.input(0), is_wide || type == DataType::u32 ? DataType::u64 : DataType::i64);
  const TensorId sums = reduce(Reducer::sum, build.binary(Function::multiply, x, x));
  return is_wide ? norm_of_64_bits(build, node.input(0), sums, reduce)
                 : build.map({sums}, [](const Formulas& in) { return whole_square_root(in[0]); });
}

TensorId log_of_sum(OnnxNode& node, const ReduceStep& reduce) {
  return apply_to_each(node.build, Function::log, reduce(Reducer::sum, input_as_f32(node)));
}

TensorId log_of_sum_of_exp(OnnxNode& node, const ReduceStep& reduce) {
  GraphBuilder& build = node.build;
  const TensorId x = input_as_f32(node);
  const TensorId peak = reduce(Reducer::maximum, x);
  const TensorId terms = build.map({x, peak}, [](const Formulas& in) {
    // An infinite peak minus itself would be NaN.
    const Formula is_peak = compute(Function::equal, in[0], in[1]);
    return compute(Function::exp,
                   compute(Function::select, is_peak, in[0].constant(0), in[0] - in[1]));
  });
  return build.binary(Function::add,
                      apply_to_each(build, Function::log, reduce(Reducer::sum, terms)), peak);
}

void import_softmax(OnnxNode& node, bool logarithm) {
  GraphBuilder& build = node.build;
  const TensorId input = node.float_input(0);
  const auto [shape, axis] = softmax_rows(node);
  node.give(build.reshape(softmax_along(build, build.reshape(input, shape), axis, logarithm),
                          build.shape(input)));
}

}  // namespace

Reduction widened_reduction(Reducer reducer, DataType type) {
  DataType wide = type;
  if (is_float(type)) {
    wide = DataType::f32;
  } else if (reducer < Reducer::minimum) {
    wide = size_of(type) == 8 || type == DataType::u32 ? DataType::i64 : DataType::i32;
  }
  return {reducer, conversion(type, wide),
          conversion(reducer == Reducer::mean ? DataType::f32 : wide, type)};
}

TensorId reduce_axes(GraphBuilder& build, Reducer reducer, TensorId input, const Shape& axes) {
  Shape shape = build.shape(input);
  for (const std::int64_t axis : axes) {
    shape[axis] = 1;
  }
  if (shape == build.shape(input)) {
    return input;
  }
  const DataType type = build.type(input);
  if (element_count(build.shape(input)) == 0) {
    return build.expand(build.scalar(type, result_of_nothing(reducer)), shape);
  }
  return build.emit(Reduce{widened_reduction(reducer, type)}, {input}, type, shape);
}

std::pair<Shape, std::int64_t> softmax_rows(const OnnxNode& node) {
  const bool is_flattened = node.opset < 13;
  Shape shape = node.build.shape(node.input(0));
  const std::int64_t axis =
      normalise_axis(node.integer("axis", is_flattened ? 1 : -1), std::ssize(shape));
  if (is_flattened) {
    shape[axis] = element_count({shape.begin() + axis, shape.end()});
    shape.resize(axis + 1);
  }
  return {shape, axis};
}

TensorId softmax_along(GraphBuilder& build, TensorId input, std::int64_t axis, bool logarithm) {
  const DataType type = build.type(input);
  const Softmax softmax{axis, logarithm, conversion(type, DataType::f32),
                        conversion(DataType::f32, type)};
  return build.emit(softmax, {input}, type, build.shape(input));
}

Formula whole_square_root(Formula value) {
  // One step of Newton's method from f32's answer is right, or one too great.
  const Formula guess = compute(Function::square_root, value.as(DataType::f32)).as(value.type());
  const Formula root = (guess + (value / guess)) / value.constant(2);
  return root - compute(Function::less, value / root, root).as(value.type());
}

Shape axes_from(std::int64_t first, std::int64_t rank) {
  Shape axes;
  for (std::int64_t axis = first; axis < rank; ++axis) {
    axes.push_back(axis);
  }
  return axes;
}

OnnxOperators reduction_operators() {
  return {
      reduce_operator("ReduceSum", plain_reduce(Reducer::sum)),
      reduce_operator("ReduceMean", arithmetic_mean),
      reduce_operator("ReduceProd", plain_reduce(Reducer::product)),
      reduce_operator("ReduceMin", plain_reduce(Reducer::minimum)),
      reduce_operator("ReduceMax", plain_reduce(Reducer::maximum)),
      reduce_operator("ReduceL1", sum_of_magnitudes),
      reduce_operator("ReduceL2", euclidean_norm),
      reduce_operator("ReduceSumSquare", sum_of_squares),
      reduce_operator("ReduceLogSum", log_of_sum),
      reduce_operator("ReduceLogSumExp", log_of_sum_of_exp),
      {"Softmax", 1, 1, "axis", "", [](OnnxNode& node) { import_softmax(node, false); }},
      {"LogSoftmax", 1, 1, "axis", "", [](OnnxNode& node) { import_softmax(node, true); }},
  };
}

}  // namespace vnpu::compiler
