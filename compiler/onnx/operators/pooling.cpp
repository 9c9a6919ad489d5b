#include "compiler/onnx/operators/reduction.hpp"
#include "compiler/onnx/operators/window.hpp"

namespace vnpu::compiler {
namespace {

TensorId pool_windows(OnnxNode& node, Reducer reducer, TensorId input) {
  Shape shape = node.build.shape(input);
  const Window window = read_window(node, shape, node.integers("kernel_shape"));
  node.require_support(window.axes.size() <= 3, "a window of more than 3 axes");
  const DataType type = node.build.type(input);
  Pool pool{window.axes, {}, widened_reduction(reducer, type)};
  const std::int64_t counted = node.integer("count_include_pad", 0) != 0 ? 1 : 0;
  for (std::size_t axis = 0; axis < window.axes.size(); ++axis) {
    pool.counted_padding.push_back(
        {counted * window.axes[axis].pad_before, counted * window.pad_after[axis]});
    shape[axis + 2] = window.output[axis];
  }
  return node.build.emit(std::move(pool), {input}, type, shape);
}

TensorId pool_globally(OnnxNode& node, Reducer reducer, TensorId input) {
  require_valid(node.build.rank(input) >= 2, "its input must have axes N and C");
  return reduce_axes(node.build, reducer, input, axes_from(2, node.build.rank(input)));
}

using PoolStep = TensorId (*)(OnnxNode&, Reducer, TensorId);

auto import_maximum(PoolStep pool) {
  return [pool](OnnxNode& node) { node.give(pool(node, Reducer::maximum, node.number_input(0))); };
}

auto import_average(PoolStep pool) {
  return [pool](OnnxNode& node) { node.give(pool(node, Reducer::mean, node.float_input(0))); };
}

auto import_norm(PoolStep pool) {
  return [pool](OnnxNode& node) {
    GraphBuilder& build = node.build;
    const auto order = static_cast<double>(node.integer("p", 2));
    require_valid(order > 0, "attribute 'p' must be positive");
    const TensorId input = node.float_input(0);
    const TensorId powers =
        build.map({build.convert(input, DataType::f32)}, [&](const Formulas& in) {
          const Formula size = compute(Function::absolute, in[0]);
          return order == 2 ? in[0] * in[0] : compute(Function::power, size, size.constant(order));
        });
    const TensorId norm = build.map({pool(node, Reducer::sum, powers)}, [&](const Formulas& in) {
      return order == 2 ? compute(Function::square_root, in[0])
                        : compute(Function::power, in[0], in[0].constant(1 / order));
    });
    node.give(build.convert(norm, build.type(input)));
  };
}

}  // namespace

OnnxOperators pooling_operators() {
  return {
      {"MaxPool", 1, 1, "auto_pad ceil_mode dilations kernel_shape pads storage_order strides",
       "1 to 3 spatial axes, and no indices.", import_maximum(pool_windows)},
      {"AveragePool", 1, 1,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
       "1 to 3 spatial axes.", import_average(pool_windows)},
      {"LpPool", 1, 1, "auto_pad ceil_mode dilations kernel_shape p pads strides",
       "1 to 3 spatial axes.", import_norm(pool_windows)},
      {"GlobalMaxPool", 1, 1, "", "", import_maximum(pool_globally)},
      {"GlobalAveragePool", 1, 1, "", "", import_average(pool_globally)},
      {"GlobalLpPool", 1, 1, "p", "", import_norm(pool_globally)},
  };
}

}  // namespace vnpu::compiler
