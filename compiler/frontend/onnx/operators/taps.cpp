#include "compiler/frontend/onnx/operators/taps.hpp"

#include <variant>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/indexing.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {

GatheredTaps gather_taps(GraphBuilder& build, TensorId image, const std::vector<AxisTaps>& axes) {
  const Shape shape = build.shape(image);
  const std::int64_t count = std::ssize(axes);
  const std::int64_t pixels = element_count({shape.begin() + 2, shape.end()});
  require_valid(pixels <= kExtentLimit, "it indexes more than 2^31 positions");
  std::vector<TensorId> positions;
  std::vector<TensorId> weights;
  for (std::int64_t axis = 0; axis < count; ++axis) {
    const auto crossed = [&](TensorId taps) {  // each spatial axis gets an axis of taps
      Shape apart = build.shape(taps);
      apart.insert(apart.begin() + 2, count - axis - 1, 1);
      apart.insert(apart.begin() + 1, axis, 1);
      return build.reshape(taps, apart);
    };
    positions.push_back(crossed(axes[axis].positions));
    weights.push_back(crossed(axes[axis].weights));
  }
  const TensorId indices = build.map(positions, [&](const Formulas& in) {
    Formula index = in[0];
    for (std::int64_t axis = 1; axis < count; ++axis) {
      index = (index * static_cast<double>(shape[axis + 2])) + in[axis];
    }
    return index;
  });
  TensorId product = weights[0];
  for (std::int64_t axis = 1; axis < count; ++axis) {
    product = build.binary(Function::multiply, product, weights[axis]);
  }
  const Shape all = build.shape(indices);
  const std::int64_t taps = element_count({all.begin() + 1, all.begin() + 1 + count});
  const std::int64_t points = element_count({all.begin() + 1 + count, all.end()});
  const TensorId values = gather_along(build, build.reshape(image, {shape[0], shape[1], pixels}),
                                       build.reshape(indices, {shape[0], 1, taps * points}), 2);
  return {build.reshape(values, {shape[0], shape[1], taps, points}),
          build.reshape(build.expand(product, all), {shape[0], 1, taps, points})};
}

Formula weighted_tap(Formula value, Formula weight) {
  return compute(Function::select, weight.as(DataType::mask), value * weight, weight);
}

TensorId weighted_pairs(GraphBuilder& build, const std::vector<TensorId>& operands,
                        bool has_zero_weights) {
  return build.map(operands, [&](const Formulas& in) {
    Formula total;
    for (std::size_t at = 0; at < in.size(); at += 2) {
      const Formula term =
          has_zero_weights ? weighted_tap(in[at], in[at + 1]) : in[at] * in[at + 1];
      total = at == 0 ? term : total + term;
    }
    return total;
  });
}

TensorId weighted_sum(GraphBuilder& build, TensorId values, TensorId weights, std::int64_t axis,
                      bool has_zero_weights) {
  constexpr std::int64_t kTapsInOneMap = 4;
  const std::int64_t taps = build.shape(values)[axis];
  if (taps > kTapsInOneMap) {
    return reduce_axes(build, Reducer::sum,
                       weighted_pairs(build, {values, weights}, has_zero_weights), {axis});
  }
  std::vector<TensorId> operands;
  for (std::int64_t tap = 0; tap < taps; ++tap) {
    operands.push_back(build.slice(values, axis, tap, 1));
    operands.push_back(build.slice(weights, axis, tap, 1));
  }
  return weighted_pairs(build, operands, has_zero_weights);
}

TensorId wide_coordinates(GraphBuilder& build, TensorId coordinates) {
  coordinates = build.convert(coordinates, DataType::f32);
  const std::int64_t size = element_count(build.shape(coordinates));
  for (std::vector pending{coordinates}; !pending.empty();) {
    Tensor& tensor = build.graph().tensors[pending.back()];
    const Node* source = build.producer(pending.back());
    pending.pop_back();
    if (source == nullptr || tensor.stays_wide || tensor.type != DataType::f32 ||
        element_count(tensor.shape) > size) {
      continue;
    }
    tensor.stays_wide = true;
    if (is_movement(source->operation) || std::holds_alternative<Map>(source->operation)) {
      pending.insert(pending.end(), source->inputs.begin(), source->inputs.end());
    }
  }
  return coordinates;
}

}  // namespace vnpu::compiler
