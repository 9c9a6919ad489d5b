#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "compiler/analysis/reference/arithmetic.hpp"
#include "compiler/analysis/reference/operations.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/expression_builder.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/arithmetic.hpp"

// Floats are reduced in double, so the reference is nearer the truth than any order of f32 sums.

namespace vnpu::compiler::reference {
namespace {

template <typename Number>
Number combine(Reducer reducer, Number a, Number b) {
  if (reducer == Reducer::minimum) return lesser(a, b);
  if (reducer == Reducer::maximum) return greater(a, b);
  if constexpr (std::is_integral_v<Number>) {
    return reducer == Reducer::product ? wrapping_multiply(a, b) : wrapping_add(a, b);
  } else {
    return reducer == Reducer::product ? a * b : a + b;
  }
}

template <typename Number>
Number identity(Reducer reducer, Number lowest, Number highest) {
  if (reducer == Reducer::minimum) return highest;
  if (reducer == Reducer::maximum) return lowest;
  return reducer == Reducer::product ? 1 : 0;
}

/// `reduce(values, identity)` takes and gives a vector of doubles or of integers.
template <typename ReduceValues>
Tensor reduce_tensor(Reducer reducer, const Tensor& input, const Shape& shape,
                     ReduceValues reduce) {
  if (!is_float(input.type)) {
    const IntegerRange range = range_of(input.type);
    return constant_from_integers(
        input.type, shape,
        reduce(integers_of(input), identity(reducer, range.lowest, range.highest)));
  }
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::vector<float> reals = reals_of(input);
  const std::vector<double> result = reduce(std::vector<double>(reals.begin(), reals.end()),
                                            identity(reducer, -kInfinity, kInfinity));
  return constant_from_reals(input.type, shape, {result.begin(), result.end()});
}

/// Divides a mean by `counts`, which repeat along the tensor, and applies `after`.
Bytes finish_reduction(const Reduction& reduction, Tensor reduced, const Shape& counts) {
  if (reduction.reducer == Reducer::mean) {
    std::vector<float> means = reals_of(reduced);
    for (std::size_t index = 0; index < means.size(); ++index) {
      means[index] /= static_cast<float>(counts[index % counts.size()]);
    }
    reduced = constant_from_reals(DataType::f32, reduced.shape, means);
  }
  return *mapped(reduction.after, reduced).data;
}

/// The taps [begin, end) of the window at `position` that fall within [low, high).
std::pair<std::int64_t, std::int64_t> taps_within(const WindowAxis& window, std::int64_t position,
                                                  std::int64_t low, std::int64_t high) {
  const std::int64_t origin = (position * window.stride) - window.pad_before;
  const std::int64_t begin = std::max<std::int64_t>(ceil_div(low - origin, window.dilation), 0);
  return {begin, std::max(begin, std::min(ceil_div(high - origin, window.dilation), window.size))};
}

/// Windows are separable, so a pool is one pass for each spatial axis.
template <typename Number>
std::vector<Number> pool_axis(const std::vector<Number>& values, const Shape& shape,
                              std::size_t axis, const Pool& pool, std::int64_t extent,
                              Number start) {
  const WindowAxis& window = pool.window[axis - 2];
  const std::int64_t inner = dense_strides(shape)[axis];
  const std::int64_t outer = std::ssize(values) / inner / shape[axis];
  std::vector<Number> result(outer * extent * inner, start);
  std::vector<std::pair<std::int64_t, std::int64_t>> taps;
  for (std::int64_t position = 0; position < extent; ++position) {
    taps.push_back(taps_within(window, position, 0, shape[axis]));
  }
  Number* to = result.data();
  for (std::int64_t plane = 0; plane < outer; ++plane) {
    for (std::int64_t position = 0; position < extent; ++position, to += inner) {
      const std::int64_t origin =
          (plane * shape[axis]) + (position * window.stride) - window.pad_before;
      for (std::int64_t tap = taps[position].first; tap < taps[position].second; ++tap) {
        const Number* from = &values[(origin + (tap * window.dilation)) * inner];
        for (std::int64_t index = 0; index < inner; ++index) {
          to[index] = combine(pool.reduction.reducer, to[index], from[index]);
        }
      }
    }
  }
  return result;
}

/// What a mean divides by at each spatial position.
Shape window_counts(const Pool& pool, const Shape& input, const Shape& output) {
  Shape counts{1};
  for (std::size_t axis = 0; axis < pool.window.size(); ++axis) {
    const auto [before, after] = pool.counted_padding[axis];
    Shape extended;
    for (const std::int64_t count : counts) {
      for (std::int64_t position = 0; position < output[axis + 2]; ++position) {
        const auto [begin, end] =
            taps_within(pool.window[axis], position, -before, input[axis + 2] + after);
        extended.push_back(count * (end - begin));
      }
    }
    counts = std::move(extended);
  }
  return counts;
}

/// `powers` has room for the line.
void softmax_line(float* line, std::int64_t stride, bool logarithm, std::vector<double>& powers) {
  const std::int64_t length = std::ssize(powers);
  double peak = line[0];
  for (std::int64_t index = 0; index < length; ++index) {
    peak = greater<double>(peak, line[index * stride]);
  }
  double total = 0;
  for (std::int64_t index = 0; index < length; ++index) {
    total += powers[index] = std::exp(line[index * stride] - peak);
  }
  const double log_total = std::log(total);
  for (std::int64_t index = 0; index < length; ++index) {
    float& value = line[index * stride];
    value = static_cast<float>(logarithm ? value - peak - log_total : powers[index] / total);
  }
}

}  // namespace

Bytes run(const Pool& pool, const Inputs& inputs, const Tensor& output) {
  const auto reduce = [&](auto values, auto start) {
    Shape shape = inputs[0].shape;
    for (std::size_t axis = 2; axis < shape.size(); ++axis) {
      values = pool_axis(values, shape, axis, pool, output.shape[axis], start);
      shape[axis] = output.shape[axis];
    }
    return values;
  };
  const Reduction& reduction = pool.reduction;
  return finish_reduction(
      reduction,
      reduce_tensor(reduction.reducer, mapped(reduction.before, inputs[0]), output.shape, reduce),
      window_counts(pool, inputs[0].shape, output.shape));
}

Bytes run(const Reduce& reduce, const Inputs& inputs, const Tensor& output) {
  const Reduction& reduction = reduce.reduction;
  const Shape& shape = inputs[0].shape;
  const auto reduce_axes = [&](const auto& values, auto start) {
    std::vector result(element_count(output.shape), start);
    auto next = values.begin();
    for_each_offset(shape, broadcast_strides(output.shape, shape), [&](std::int64_t offset) {
      result[offset] = combine(reduction.reducer, result[offset], *next++);
    });
    return result;
  };
  return finish_reduction(reduction,
                          reduce_tensor(reduction.reducer, mapped(reduction.before, inputs[0]),
                                        output.shape, reduce_axes),
                          {element_count(shape) / element_count(output.shape)});
}

/// Unlike a reduction it has a fixed order, so floats are combined in f32.
Bytes run(const Scatter& scatter, const Inputs& inputs, const Tensor& output) {
  Shape shape = output.shape;
  shape[scatter.axis] = inputs[1].shape[scatter.axis];
  Shape strides = dense_strides(output.shape);
  const std::int64_t stride = std::exchange(strides[scatter.axis], 0);
  const auto spread = [&](const Tensor& input, const Shape& full) {
    return broadcast(mapped(conversion(input.type, output.type), input), full);
  };
  const Shape indices = integers_of(broadcast(inputs[1], shape));
  const auto updated = [&](auto values, const auto& updates) {
    std::size_t next = 0;
    for_each_offset(shape, strides, [&](std::int64_t offset) {
      if (indices[next] >= 0 && indices[next] < output.shape[scatter.axis]) {
        auto& value = values[offset + (indices[next] * stride)];
        value = scatter.reducer ? combine(*scatter.reducer, value, updates[next]) : updates[next];
      }
      ++next;
    });
    return values;
  };
  const Tensor data = spread(inputs[0], output.shape);
  const Tensor updates = spread(inputs[2], shape);
  if (scatter.reducer && is_float(output.type)) {
    return *constant_from_reals(output.type, output.shape,
                                updated(reals_of(data), reals_of(updates)))
                .data;
  }
  return *constant_from_integers(output.type, output.shape,
                                 updated(integers_of(data), integers_of(updates)))
              .data;
}

Bytes run(const Greatest& /*greatest*/, const Inputs& inputs, const Tensor& output) {
  Shape keys = integers_of(inputs[0]);
  Shape kept;
  for (auto row = keys.begin(); row != keys.end(); row += inputs[0].shape[1]) {
    std::partial_sort(row, row + output.shape[1], row + inputs[0].shape[1], std::greater{});
    kept.insert(kept.end(), row, row + output.shape[1]);
  }
  return *constant_from_integers(output.type, output.shape, kept).data;
}

Bytes run(const Softmax& softmax, const Inputs& inputs, const Tensor& output) {
  std::vector<float> values = reals_of(mapped(softmax.before, inputs[0]));
  const Shape strides = dense_strides(output.shape);
  Shape lines = output.shape;
  std::vector<double> powers(std::exchange(lines[softmax.axis], 1));
  for_each_offset(lines, strides, [&](std::int64_t offset) {
    softmax_line(&values[offset], strides[softmax.axis], softmax.logarithm, powers);
  });
  return *mapped(softmax.after, constant_from_reals(DataType::f32, output.shape, values)).data;
}

}  // namespace vnpu::compiler::reference
