#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/indexing.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/frontend/onnx/operators/selection.hpp"
#include "compiler/frontend/onnx/operators/window.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "compiler/ir/graph/shape.hpp"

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
    const std::int64_t beyond = node.has(kCountsWholeWindows) ? window.axes[axis].stride : 0;
    pool.counted_padding.push_back(
        {counted * window.axes[axis].pad_before, counted * (window.pad_after[axis] + beyond)});
    shape[axis + 2] = window.output[axis];
  }
  return node.build.emit(std::move(pool), {input}, type, shape);
}

TensorId pool_globally(OnnxNode& node, Reducer reducer, TensorId input) {
  require_valid(node.build.rank(input) >= 2, "its input must have axes N and C");
  return reduce_axes(node.build, reducer, input, axes_from(2, node.build.rank(input)));
}

/// The elements of one channel of one image.
std::int64_t plane_size(const Shape& shape) {
  return element_count({shape.begin() + 2, shape.end()});
}

/// An element's number in the tensor, from its number in its plane and the number of that.
Expression element_number(std::int64_t plane_elements) {
  ExpressionBuilder builder;
  const Formula within = builder.input(0, DataType::i32).as(DataType::i64);
  const Formula plane = builder.input(1, DataType::i32).as(DataType::i64);
  return builder.finish(within + (plane * static_cast<double>(plane_elements)));
}

/// Row-major numbers in a plane of `extents`, as column-major ones.
TensorId column_major_numbers(GraphBuilder& build, TensorId numbers, const Shape& extents) {
  return build.map({numbers}, [&](const Formulas& in) {
    Formula rest = in[0];
    Formula number = rest.constant(0);
    for (auto extent = extents.rbegin(); extent != extents.rend(); ++extent) {
      const Formula size = rest.constant(static_cast<double>(*extent));
      number = (number * size) + compute(Function::remainder, rest, size);
      rest = rest / size;
    }
    return number;
  });
}

/// Pools keys that carry each element's position, so the first maximum of each window stands.
TensorId maximum_indices(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const Shape shape = build.shape(node.input(0));
  const std::int64_t rank = std::ssize(shape);
  if (plane_size(shape) > kExtentLimit || std::ranges::max(shape) > kShapeValueLimit ||
      shape[0] * shape[1] > kShapeValueLimit || size_of(build.type(node.input(0))) > 4) {
    return kOmitted;
  }
  std::vector operands{node.input(0)};
  for (std::int64_t axis = 2; axis < rank; ++axis) {
    operands.push_back(positions_along(build, shape[axis], axis, rank));
  }
  const TensorId keys = build.map(operands, [&](const Formulas& in) {
    Formula position = in[1];
    for (std::int64_t axis = 3; axis < rank; ++axis) {
      position = (position * static_cast<double>(shape[axis])) + in[axis - 1];
    }
    return sort_key(ordinal_of(in[0]), position);
  });
  TensorId within = positions_in_keys(build, pool_windows(node, Reducer::maximum, keys));
  if (node.integer("storage_order", 0) != 0) {
    within = column_major_numbers(build, within, {shape.begin() + 2, shape.end()});
  }
  Shape planes(rank, 1);
  std::copy_n(shape.begin(), 2, planes.begin());
  return build.map(
      element_number(plane_size(shape)),
      {within, build.reshape(positions_along(build, shape[0] * shape[1], 0, 1), planes)});
}

/// If a MaxPool over planes of this size gave the indices: their numbers within those planes.
std::optional<TensorId> numbers_in_planes(const GraphBuilder& build, TensorId indices,
                                          std::int64_t plane_elements) {
  const Node* source = build.producer(indices);
  const Map* map = source != nullptr ? std::get_if<Map>(&source->operation) : nullptr;
  return map != nullptr && map->expression == element_number(plane_elements)
             ? std::optional(source->inputs[0])
             : std::nullopt;
}

void import_max_pool(OnnxNode& node) {
  node.give(pool_windows(node, Reducer::maximum, node.number_input(0)));
  if (node.outputs.size() > 1) {
    node.outputs[1] = maximum_indices(node);
  }
}

void import_max_unpool(OnnxNode& node) {
  GraphBuilder& build = node.build;
  Shape shape = build.shape(node.float_input(0));
  require_valid(shape.size() > 2, "its input has no spatial axis after N and C");
  const std::size_t axes = shape.size() - 2;
  const Shape kernel = window_list(node, "kernel_shape", axes, 1);
  const Shape strides = window_list(node, "strides", axes, 1);
  const Shape pads = window_list(node, "pads", 2 * axes, 0);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    shape[axis + 2] =
        ((shape[axis + 2] - 1) * strides[axis]) + kernel[axis] - pads[axis] - pads[axis + axes];
  }
  if (node.has_input(2)) {
    shape = node.integers_from(2);
    check_shape(shape);
    require_valid(shape.size() == axes + 2, "its output_shape must have its input's rank");
  }
  const Shape given = build.shape(node.input(0));
  require_valid(build.shape(node.input(1)) == given, "its values and indices differ in shape");
  // Indices that are known to stay in their planes make many small tables of one large one.
  const std::optional<TensorId> within =
      shape[0] == given[0] && shape[1] == given[1]
          ? numbers_in_planes(build, node.input(1), plane_size(shape))
          : std::nullopt;
  const auto by_table = [&](const Shape& whole) {
    return within ? Shape{whole[0], whole[1], plane_size(whole)}
                  : Shape{1, 1, element_count(whole)};
  };
  const TensorId indices =
      within ? *within : wrapped_indices(build, node.input(1), element_count(shape));
  const DataType type = build.type(node.input(0));
  node.give(build.reshape(build.emit(Scatter{2},
                                     {build.reshape(build.scalar(type, 0), {1, 1, 1}),
                                      build.reshape(indices, by_table(given)),
                                      build.reshape(node.input(0), by_table(given))},
                                     type, by_table(shape)),
                          shape));
}

void import_global_max_pool(OnnxNode& node) {
  node.give(pool_globally(node, Reducer::maximum, node.number_input(0)));
}

using PoolStep = TensorId (*)(OnnxNode&, Reducer, TensorId);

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
       "1 to 3 spatial axes.", import_max_pool},
      {"MaxUnpool", 2, 3, "kernel_shape pads strides",
       "Indices number the elements of the output, whatever its output_shape.", import_max_unpool},
      {"AveragePool", 1, 1,
       "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides",
       "1 to 3 spatial axes.", import_average(pool_windows)},
      {"LpPool", 1, 1, "auto_pad ceil_mode dilations kernel_shape p pads strides",
       "1 to 3 spatial axes.", import_norm(pool_windows)},
      {"GlobalMaxPool", 1, 1, "", "", import_global_max_pool},
      {"GlobalAveragePool", 1, 1, "", "", import_average(pool_globally)},
      {"GlobalLpPool", 1, 1, "p", "", import_norm(pool_globally)},
  };
}

}  // namespace vnpu::compiler
