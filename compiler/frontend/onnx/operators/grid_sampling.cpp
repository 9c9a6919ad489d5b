// Operators that read an image at coordinates which are computed at run time.

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/frontend/onnx/operators/indexing.hpp"
#include "compiler/frontend/onnx/operators/product.hpp"
#include "compiler/frontend/onnx/operators/taps.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

struct GridRules {
  std::int64_t taps = 2;  // on each axis: 1 is nearest, 2 linear and 4 cubic
  std::string padding = "zeros";
  bool aligns_corners = false;
};

/// Of the tap `offset` positions after the one at or before the coordinate.
Formula grid_tap_weight(std::int64_t taps, Formula coordinate, Formula offset) {
  if (taps == 1) {
    return coordinate.constant(1);
  }
  const Formula fraction = coordinate - compute(Function::floor, coordinate);
  if (taps == 2) {
    return compute(Function::absolute, fraction + (offset - 1));
  }
  constexpr double kKeys = -0.75;
  const Formula distance = compute(Function::absolute, fraction - offset);
  const Formula near = (((distance * (kKeys + 2)) - (kKeys + 3)) * distance * distance) + 1;
  const Formula far = (((((distance - 5) * distance) + 8) * distance) - 4) * kKeys;
  return compute(Function::select, compute(Function::less, distance.constant(1), distance), far,
                 near);
}

/// The mirrors are at the centres of the end pixels if the corners are aligned, else at their
/// edges.
Formula reflected_position(Formula position, double extent, bool aligns_corners) {
  const double margin = aligns_corners ? 0 : 0.5;
  const Formula period = position.constant(2 * (aligns_corners ? extent - 1 : extent));
  const Formula phase =
      compute(Function::remainder, compute(Function::absolute, position + margin), period);
  return compute(Function::minimum, phase, period - phase) - margin;
}

/// `coordinates` are [batch, 1, points], in pixels.
AxisTaps grid_taps(GraphBuilder& build, const GridRules& rules, TensorId coordinates,
                   std::int64_t extent) {
  std::vector<float> offsets;
  for (std::int64_t tap = 0; tap < rules.taps; ++tap) {
    offsets.push_back(static_cast<float>(tap - (rules.taps == 4 ? 1 : 0)));
  }
  const std::vector operands{
      wide_coordinates(build, coordinates),
      build.add(constant_from_reals(DataType::f32, {rules.taps, 1}, offsets))};
  const auto last = static_cast<double>(extent - 1);
  const auto position_of_tap = [&](const Formulas& in) {
    return compute(rules.taps == 1 ? Function::round : Function::floor, in[0]) + in[1];
  };
  const TensorId positions = build.map(operands, [&](const Formulas& in) {
    Formula position = position_of_tap(in);
    if (rules.padding == "reflection" && extent > 1) {
      position = reflected_position(position, last + 1, rules.aligns_corners);
    }
    return clamp_between(position.as(DataType::i32), 0, last);
  });
  const TensorId weights = build.map(operands, [&](const Formulas& in) {
    const Formula weight = grid_tap_weight(rules.taps, in[0], in[1]);
    if (rules.padding != "zeros") {
      return weight;
    }
    const Formula position = position_of_tap(in);
    const Formula is_inside = compute(Function::equal, clamp_between(position, 0, last), position);
    return compute(Function::select, is_inside, weight, weight.constant(0));
  });
  return {positions, weights};
}

/// [batch, channels, 1, points], from coordinates for each spatial axis of `image`.
TensorId sample_image(GraphBuilder& build, const GridRules& rules, TensorId image,
                      const std::vector<TensorId>& coordinates) {
  std::vector<AxisTaps> axes;
  for (const TensorId each : coordinates) {
    axes.push_back(grid_taps(build, rules, each, build.shape(image)[axes.size() + 2]));
  }
  const auto [values, weights] = gather_taps(build, image, axes);
  if (rules.taps > 1) {
    return weighted_sum(build, values, weights, 2, rules.padding == "zeros");
  }
  return rules.padding != "zeros" ? values : build.map({values, weights}, [](const Formulas& in) {
    return compute(Function::select, in[1].as(DataType::mask), in[0], in[0].constant(0));
  });
}

GridRules read_grid_rules(const OnnxNode& node) {
  std::string mode = node.text("mode", "linear");
  mode.erase(0, mode.starts_with("bi") ? 2 : 0);  // as it was spelled before opset 20
  require_valid(mode == "nearest" || mode == "linear" || mode == "cubic",
                fmt::format("mode is '{}', not nearest, linear or cubic", mode));
  const std::string padding = node.text("padding_mode", "zeros");
  require_valid(padding == "zeros" || padding == "border" || padding == "reflection",
                fmt::format("padding_mode is '{}', not zeros, border or reflection", padding));
  const std::int64_t interpolating_taps = mode == "linear" ? 2 : 4;
  return {mode == "nearest" ? 1 : interpolating_taps, padding,
          node.integer("align_corners", 0) != 0};
}

void import_grid_sample(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const GridRules rules = read_grid_rules(node);
  const Shape image = build.shape(node.input(0));
  const Shape grid = build.shape(node.float_input(1));
  const std::int64_t axes = std::ssize(image) - 2;
  require_valid(
      axes > 0 && grid.size() == image.size() && grid[0] == image[0] && grid.back() == axes,
      fmt::format("a grid of shape {} does not fit an input of shape {}", format_shape(grid),
                  format_shape(image)));
  const DataType type = build.type(node.input(0));
  node.require_support(axes <= 5, fmt::format("an image of {} axes", axes));
  node.require_support(rules.taps == 1 || is_float(type),
                       fmt::format("interpolation in {}", name_of(type)));
  Shape result{image[0], image[1]};
  result.insert(result.end(), grid.begin() + 1, grid.end() - 1);
  const std::int64_t points = element_count({result.begin() + 2, result.end()});
  const TensorId list =
      build.reshape(wide_coordinates(build, node.input(1)), {image[0], points, axes});
  std::vector<TensorId> coordinates;
  for (std::int64_t axis = 0; axis < axes; ++axis) {  // the grid has the last axis first
    const auto extent = static_cast<double>(image[axis + 2]);
    const TensorId normalised =
        build.reshape(build.slice(list, 2, axes - 1 - axis, 1), {image[0], 1, points});
    coordinates.push_back(build.map({normalised}, [&](const Formulas& in) {
      return rules.aligns_corners ? (in[0] + 1) * ((extent - 1) / 2)
                                  : (((in[0] + 1) * extent) - 1) * 0.5;
    }));
  }
  node.give(build.reshape(sample_image(build, rules, node.input(0), coordinates), result));
}

/// Elementwise, so that the coordinates never become the 16-bit operands of a product.
void import_affine_grid(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const Shape size = node.integers_from(1);
  const std::int64_t axes = std::ssize(size) - 2;
  require_valid((axes == 2 || axes == 3) &&
                    build.shape(node.float_input(0)) == Shape{size[0], axes, axes + 1},
                fmt::format("theta of shape {} does not fit a size of {}",
                            format_shape(build.shape(node.input(0))), format_shape(size)));
  check_shape(size);
  const bool aligns_corners = node.integer("align_corners", 0) != 0;
  Shape column(axes + 2, 1);
  column.front() = size[0];
  column.back() = axes;
  std::vector<TensorId> operands;
  for (std::int64_t axis = 0; axis <= axes; ++axis) {
    operands.push_back(build.reshape(build.slice(node.input(0), 2, axis, 1), column));
  }
  for (std::int64_t axis = 0; axis < axes; ++axis) {
    operands.push_back(positions_along(build, size[axes + 1 - axis], axes - axis, axes + 2));
  }
  node.give(build.map(operands, [&](const Formulas& in) {
    Formula sum = in[axes];
    for (std::int64_t axis = 0; axis < axes; ++axis) {
      const auto extent = static_cast<double>(size[axes + 1 - axis]);
      const Formula doubled = in[axes + 1 + axis].as(DataType::f32) * 2;
      const Formula place = aligns_corners ? doubled / sum.constant(extent > 1 ? extent - 1 : 1)
                                           : (doubled + 1) / sum.constant(extent);
      sum = sum + (in[axis] * (place - 1));
    }
    return sum;
  }));
}

/// For each spatial axis, where each tap of the kernel reads for each output position.
std::vector<TensorId> deformed_coordinates(GraphBuilder& build, const Window& window,
                                           const Shape& kernel, TensorId offsets) {
  const Shape shape = build.shape(offsets);  // [batch, taps, axes, output positions]
  std::vector<TensorId> coordinates;
  for (std::int64_t axis = 0; axis < shape[2]; ++axis) {
    const WindowAxis& along = window.axes[axis];
    const auto position_in = [&](Formula number, const Shape& extents) {
      const Formula runs =
          number / number.constant(static_cast<double>(dense_strides(extents)[axis]));
      return compute(Function::remainder, runs, runs.constant(static_cast<double>(extents[axis])));
    };
    const TensorId moved = build.map(
        {build.slice(offsets, 2, axis, 1), positions_along(build, shape[1], 1, 4),
         positions_along(build, shape[3], 3, 4)},
        [&](const Formulas& in) {
          const Formula tap = position_in(in[1], kernel) * static_cast<double>(along.dilation);
          const Formula start =
              position_in(in[2], window.output) * static_cast<double>(along.stride);
          return in[0] + (start + tap - static_cast<double>(along.pad_before)).as(DataType::f32);
        });
    coordinates.push_back(build.reshape(moved, {shape[0], 1, shape[1] * shape[3]}));
  }
  return coordinates;
}

/// The samples under the kernel become the columns of a matrix product.
void import_deformable_convolution(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const Shape image = build.shape(node.float_input(0));
  const Shape filter = build.shape(node.input(1));
  const std::int64_t groups = convolution_groups(node, image, filter);
  const Shape kernel = kernel_shape_of(node, filter);
  const Window window = read_window(node, image, kernel);
  const std::int64_t sets = node.integer("offset_group", 1);
  require_valid(sets > 0 && sets <= image[1] && image[1] % sets == 0,
                fmt::format("{} channels do not form {} offset groups", image[1], sets));
  const std::int64_t batch = image[0] * sets;
  const std::int64_t taps = element_count(kernel);
  const std::int64_t points = element_count(window.output);
  const TensorId offsets = build.reshape(wide_coordinates(build, node.float_input(2)),
                                         {batch, taps, std::ssize(kernel), points});
  Shape by_set = image;
  by_set[0] = batch;
  by_set[1] /= sets;
  TensorId samples = sample_image(build, {}, build.reshape(node.input(0), by_set),
                                  deformed_coordinates(build, window, kernel, offsets));
  if (node.has_input(4)) {
    samples = build.binary(Function::multiply, samples,
                           build.reshape(node.input(4), {batch, 1, 1, taps * points}));
  }
  const std::int64_t depth = filter[1] * taps;
  Shape shape{image[0], filter[0]};
  shape.insert(shape.end(), window.output.begin(), window.output.end());
  const TensorId sums = build.reshape(
      multiply_matrices(build, build.reshape(node.input(1), {1, groups, filter[0] / groups, depth}),
                        build.reshape(samples, {image[0], groups, depth, points})),
      shape);
  node.give(node.has_input(3) ? with_channel_bias(build, sums, node.input(3)) : sums);
}

}  // namespace

OnnxOperators grid_sampling_operators() {
  constexpr const char* kAttributes = "align_corners mode padding_mode";
  return {
      {"GridSample", 2, 2, kAttributes,
       "1 to 5 spatial axes. Integer inputs support only nearest. The grid stays in f32.",
       import_grid_sample},
      {"com.microsoft.GridSample", 2, 2, kAttributes, "As GridSample.", import_grid_sample},
      {"AffineGrid", 2, 2, "align_corners", "", import_affine_grid},
      {"DeformConv", 3, 5, "dilations group kernel_shape offset_group pads strides",
       "The input is sampled into a copy for each tap.", import_deformable_convolution},
  };
}

}  // namespace vnpu::compiler
