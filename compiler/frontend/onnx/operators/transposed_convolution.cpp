// Along an axis of stride s, output position s * q + r depends only on the taps that fall on phase
// r. So ConvTranspose is one convolution of stride 1 with a set of output channels for each phase,
// and then a depth-to-space. No zeros are inserted into the input.

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/blocks.hpp"
#include "compiler/frontend/onnx/operators/dequantised.hpp"
#include "compiler/frontend/onnx/operators/product.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/frontend/onnx/operators/slicing.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::int64_t kPhaseTapLimit = 1 << 16;

/// One spatial axis of the convolution that gives all the phases.
struct PhaseAxis {
  std::int64_t phases = 1;
  WindowAxis window;
  std::int64_t positions = 1;
  Shape taps;  // the kernel's tap for each phase and window position; one past its last for none
  std::int64_t first_kept = 0;  // of positions x phases
  std::int64_t kept = 1;
};

/// `cut` positions are dropped before the `kept` ones; it is negative if some are added.
PhaseAxis split_into_phases(const OnnxNode& node, const WindowAxis& kernel, std::int64_t cut,
                            std::int64_t kept) {
  const std::int64_t stride = kernel.stride;
  const auto lag = [&](std::int64_t tap) { return tap * kernel.dilation / stride; };
  std::int64_t spacing = 0;
  for (std::int64_t tap = 0; tap < kernel.size; ++tap) {
    spacing = std::gcd(spacing, lag(tap));
  }
  spacing = std::max<std::int64_t>(spacing, 1);
  const std::int64_t reach = lag(kernel.size - 1);
  const std::int64_t size = (reach / spacing) + 1;
  node.require_support(stride * size <= kPhaseTapLimit,
                       fmt::format("a kernel of {} with a stride of {}", kernel.size, stride));
  const std::int64_t first = std::min(floor_div(cut, stride), reach);
  PhaseAxis axis{.phases = stride,
                 .window = {.size = size, .dilation = spacing, .pad_before = reach - first},
                 .positions = std::max<std::int64_t>(ceil_div(cut + kept, stride) - first, 1),
                 .taps = Shape(stride * size, kernel.size),
                 .first_kept = cut - (first * stride),
                 .kept = kept};
  for (std::int64_t tap = 0; tap < kernel.size; ++tap) {
    const std::int64_t phase = tap * kernel.dilation % stride;
    axis.taps[(phase * size) + size - 1 - (lag(tap) / spacing)] = tap;
  }
  return axis;
}

std::vector<PhaseAxis> read_phase_axes(const OnnxNode& node, const Shape& image,
                                       const Shape& kernel) {
  const std::size_t count = kernel.size();
  const Shape strides = window_list(node, "strides", count, 1);
  const Shape dilations = window_list(node, "dilations", count, 1);
  const Shape extra = window_list(node, "output_padding", count, 0);
  const std::string mode = padding_mode(node);
  const Shape pads = mode == "NOTSET" ? window_list(node, "pads", 2 * count, 0) : Shape(2 * count);
  Shape wanted = node.integers("output_shape", Shape{});
  if (wanted.size() == image.size()) {
    wanted.erase(wanted.begin(), wanted.begin() + 2);
  }
  require_valid(wanted.empty() || wanted.size() == count,
                fmt::format("'output_shape' has {} values for {} axes", wanted.size(), count));
  std::vector<PhaseAxis> axes;
  for (std::size_t axis = 0; axis < count; ++axis) {
    const std::int64_t whole = ((image[axis + 2] - 1) * strides[axis]) +
                               ((kernel[axis] - 1) * dilations[axis]) + 1 + extra[axis];
    const bool is_same = mode.starts_with("SAME");
    const std::int64_t kept = !wanted.empty() ? wanted[axis]
                              : is_same       ? std::min(image[axis + 2] * strides[axis], whole)
                                              : whole - pads[axis] - pads[axis + count];
    require_valid(kept > 0 && kept <= kExtentLimit && kept - whole <= kWindowLimit,
                  fmt::format("its output would have extent {} on axis {}", kept, axis + 2));
    std::int64_t cut = pads[axis];
    if (is_same || !wanted.empty()) {
      const std::int64_t total = std::max<std::int64_t>(whole - kept, 0);
      cut = mode == "SAME_UPPER" ? total / 2 : total - (total / 2);
    }
    axes.push_back(
        split_into_phases(node, {kernel[axis], strides[axis], dilations[axis]}, cut, kept));
  }
  return axes;
}

/// Rearranges the weights and bias for output channels that run over [group, phases..., channel].
struct PhaseFilter {
  OnnxNode& node;
  const std::vector<PhaseAxis>& axes;
  std::int64_t groups;
  std::int64_t group_inputs;
  std::int64_t group_outputs;
  std::int64_t phases;

  [[nodiscard]] std::int64_t columns() const { return groups * phases * group_outputs; }

  /// `zero` stands for a tap that a phase lacks.
  [[nodiscard]] TensorId arrange(TensorId weights, TensorId zero) const {
    GraphBuilder& build = node.build;
    const std::int64_t count = std::ssize(axes);
    Shape cut{groups, group_inputs, group_outputs};
    Shape order(3 + (2 * count));
    Shape filter{columns(), group_inputs};
    order[count + 1] = 2;
    order[count + 2] = 1;
    for (std::int64_t axis = 0; axis < count; ++axis) {
      Shape slab = build.shape(weights);
      slab[axis + 2] = 1;
      weights = build.concat({weights, build.expand(zero, slab)}, axis + 2);
      weights = take_positions(node.build, weights, axis + 2, axes[axis].taps);
      cut.insert(cut.end(), {axes[axis].phases, axes[axis].window.size});
      order[1 + axis] = 3 + (2 * axis);
      order[count + 3 + axis] = 4 + (2 * axis);
      filter.push_back(axes[axis].window.size);
    }
    return build.reshape(build.transpose(build.reshape(weights, cut), order), filter);
  }

  /// Repeats for each phase a tensor that has the shape `from` of [group, 1, channel].
  [[nodiscard]] TensorId by_column(TensorId values, const Shape& from) const {
    GraphBuilder& build = node.build;
    const Shape spread{groups, phases, group_outputs};
    return build.reshape(build.expand(build.reshape(values, from), spread), {columns()});
  }

  /// A scale or zero point of the weights; nothing if it varies within a column.
  [[nodiscard]] std::optional<TensorId> weight_parameter(TensorId parameter) const {
    GraphBuilder& build = node.build;
    if (build.rank(parameter) == 0) {
      return parameter;
    }
    const Shape shape = build.shape(parameter);
    if (element_count(shape) != shape[0] * shape[1] || (shape[0] != 1 && group_inputs != 1)) {
      return std::nullopt;
    }
    return build.along_axis(by_column(parameter, {shape[0], 1, shape[1]}), 0, std::ssize(shape));
  }

  [[nodiscard]] TensorId weights(TensorId original) const {
    GraphBuilder& build = node.build;
    if (const std::optional<Dequantised> source = Dequantised::source_of(build, original)) {
      const std::optional<TensorId> scale = weight_parameter(source->scale);
      const std::optional<TensorId> zero = weight_parameter(source->zero);
      if (scale && zero) {
        return Dequantised{arrange(source->values, source->zero), *scale, *zero, source->expression}
            .dequantise(build);
      }
    }
    return arrange(original, build.scalar(build.type(original), 0));
  }

  [[nodiscard]] TensorId bias(TensorId original) const {
    GraphBuilder& build = node.build;
    require_valid(build.shape(original) == Shape{groups * group_outputs},
                  fmt::format("its bias is {}, but it has {} output channels",
                              format_shape(build.shape(original)), groups * group_outputs));
    const auto repeated = [&](TensorId values) {
      return build.rank(values) == 0 ? values : by_column(values, {groups, 1, group_outputs});
    };
    const std::optional<Dequantised> source = Dequantised::source_of(build, original);
    return source ? Dequantised{repeated(source->values), repeated(source->scale),
                                repeated(source->zero), source->expression}
                        .dequantise(build)
                  : repeated(original);
  }
};

void import_transposed_convolution(OnnxNode& node) {
  GraphBuilder& build = node.build;
  build.require_same_type(node.float_input(0), node.input(1));
  const Shape image = build.shape(node.input(0));
  const Shape filter = build.shape(node.input(1));
  const std::int64_t groups = node.integer("group", 1);
  require_valid(image.size() > 2 && filter.size() == image.size() && groups > 0 &&
                    image[1] % groups == 0 && filter[0] == image[1] && element_count(filter) > 0,
                fmt::format("weights of shape {} do not fit an input of shape {} with group={}",
                            format_shape(filter), format_shape(image), groups));
  const Shape kernel = kernel_shape_of(node, filter);
  node.require_support(kernel.size() <= 3, "a kernel of more than 3 axes");
  node.require_support(std::ranges::max(kernel) <= kPhaseTapLimit,
                       fmt::format("a kernel of {}", format_shape(kernel)));

  const std::vector<PhaseAxis> axes = read_phase_axes(node, image, kernel);
  Window window;
  Shape block;
  for (const PhaseAxis& axis : axes) {
    window.axes.push_back(axis.window);
    window.output.push_back(axis.positions);
    block.push_back(axis.phases);
  }
  const PhaseFilter phased{node, axes, groups, image[1] / groups, filter[1], element_count(block)};
  const TensorId weights = phased.weights(node.input(1));
  const TensorId bias = node.has_input(2) ? phased.bias(node.input(2)) : kOmitted;
  TensorId result = convolve_over(node, window, groups, node.input(0), weights, bias);
  result = depth_to_space(build, result, block, groups);
  for (std::int64_t axis = 0; axis < std::ssize(axes); ++axis) {
    result = build.slice(result, axis + 2, axes[axis].first_kept, axes[axis].kept);
  }
  node.give(result);
}

}  // namespace

OnnxOperators transposed_convolution_operators() {
  return {
      {"ConvTranspose", 2, 3,
       "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
       "As Conv, with 1 to 3 spatial axes. On each axis the kernel's size, rounded up to a "
       "multiple of the stride, is at most 65,536. The taps that this adds are 0, so an infinity "
       "gives NaN under them.",
       import_transposed_convolution},
  };
}

}  // namespace vnpu::compiler
