// Resize and Upsample, one axis after another.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/blocks.hpp"
#include "compiler/frontend/onnx/operators/dequantised.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/frontend/onnx/operators/resampling.hpp"
#include "compiler/frontend/onnx/operators/sampling.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::int64_t kResizedExtentLimit = kShapeValueLimit;

std::vector<float> reals_from(const OnnxNode& node, std::size_t index) {
  return node.has_input(index) ? reals_of(node.build.value(node.float_input(index)))
                               : std::vector<float>{};
}

std::int64_t checked_extent(const OnnxNode& node, float extent) {
  require_valid(extent >= 0, fmt::format("it would give an axis of extent {}", extent));
  node.require_support(extent <= kResizedExtentLimit, fmt::format("an extent of {}", extent));
  return static_cast<std::int64_t>(extent);
}

void apply_scales(const OnnxNode& node, const std::vector<ResizedAxis*>& axes,
                  const std::vector<float>& scales) {
  require_valid(scales.size() == axes.size(),
                fmt::format("it has {} scales for {} axes", scales.size(), axes.size()));
  for (std::size_t index = 0; index < axes.size(); ++index) {
    axes[index]->scale = scales[index];
    axes[index]->to = checked_extent(node, scales[index] * static_cast<float>(axes[index]->from));
  }
}

void apply_sizes(const OnnxNode& node, const std::vector<ResizedAxis*>& axes, const Shape& sizes) {
  require_valid(sizes.size() == axes.size(),
                fmt::format("it has {} sizes for {} axes", sizes.size(), axes.size()));
  std::vector<float> scales;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    ResizedAxis& axis = *axes[index];
    axis.to = checked_extent(node, static_cast<float>(sizes[index]));
    axis.scale = scales.emplace_back(
        axis.from == 0 ? 1 : static_cast<float>(axis.to) / static_cast<float>(axis.from));
  }
  const std::string policy = node.text("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch") {
    return;
  }
  require_valid(policy == "not_larger" || policy == "not_smaller",
                fmt::format("'{}' is no keep_aspect_ratio_policy", policy));
  for (ResizedAxis* axis : axes) {
    axis->scale = policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
    axis->to = checked_extent(node, std::round(axis->scale * static_cast<float>(axis->from)));
  }
}

std::vector<ResizedAxis> unchanged_axes(const OnnxNode& node) {
  std::vector<ResizedAxis> axes;
  for (const std::int64_t extent : node.build.shape(node.input(0))) {
    axes.push_back({extent, extent});
  }
  require_valid(!axes.empty(), "its input must have axes");
  return axes;
}

/// Those that the node's scales, sizes and region are for.
std::vector<ResizedAxis*> listed_axes(const OnnxNode& node, std::vector<ResizedAxis>& axes) {
  const Shape listed = normalise_axes(node.integers("axes", Shape{}), std::ssize(axes));
  std::vector<ResizedAxis*> result;
  for (const std::int64_t axis : listed.empty() ? axes_from(0, std::ssize(axes)) : listed) {
    result.push_back(&axes[axis]);
  }
  return result;
}

/// How many times each input position is repeated, if the samples do nothing else; or else 0.
std::int64_t repeat_count(const Samples& samples, std::int64_t from) {
  const std::int64_t count = std::ssize(samples) % from == 0 ? std::ssize(samples) / from : 0;
  for (std::int64_t position = 0; count > 0 && position < std::ssize(samples); ++position) {
    if (samples[position].weights.size() != 1 || samples[position].first != position / count) {
      return 0;
    }
  }
  return count;
}

TensorId repeat_positions(GraphBuilder& build, TensorId input, const Shape& counts) {
  Shape result = build.shape(input);
  Shape before;
  Shape after;
  for (std::size_t axis = 0; axis < result.size(); ++axis) {
    before.push_back(result[axis]);
    after.push_back(result[axis]);
    if (counts[axis] > 1) {
      before.push_back(1);
      after.push_back(counts[axis]);
    }
    result[axis] *= counts[axis];
  }
  return before == after ? input
                         : build.reshape(build.expand(build.reshape(input, before), after), result);
}

TensorId extrapolate(OnnxNode& node, TensorId input, std::int64_t axis, const Samples& samples) {
  GraphBuilder& build = node.build;
  if (std::ranges::none_of(samples, &Sample::is_extrapolated)) {
    return input;
  }
  Shape flags;
  for (const Sample& sample : samples) {
    flags.push_back(sample.is_extrapolated ? 1 : 0);
  }
  const TensorId mask =
      build.add(constant_from_integers(DataType::mask, {std::ssize(flags)}, flags));
  return build.map({input, build.along_axis(mask, axis, build.rank(input))},
                   [&](const Formulas& in) {
                     const Formula value = in[0].constant(node.real("extrapolation_value", 0));
                     return compute(Function::select, in[1], value, in[0]);
                   });
}

TensorId resize_tensor(OnnxNode& node, TensorId input, const SamplingRules& rules,
                       std::vector<ResizedAxis> axes) {
  GraphBuilder& build = node.build;
  input = channels_to_last(build, input);
  if (axes.size() >= 3) {
    std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  }
  Shape repeats(axes.size(), 1);
  std::vector<Samples> samples(axes.size());
  // Inner axes cost most for each element, so they go while the tensor is smallest.
  Shape order = axes_from(0, std::ssize(axes));
  std::ranges::reverse(std::ranges::stable_partition(
      order, [&](std::int64_t axis) { return axes[axis].to < axes[axis].from; }));
  for (const std::int64_t axis : order) {
    if (axes[axis].scale == 1 && axes[axis].region_start == 0 && axes[axis].region_end == 1) {
      continue;
    }
    // Antialiasing weighs every input position.
    require_valid(!rules.antialiases || axes[axis].from <= kResizedExtentLimit,
                  fmt::format("it antialiases an axis of {}; the limit is {}", axes[axis].from,
                              kResizedExtentLimit));
    samples[axis] = sample_axis(rules, axes[axis]);
    if (const std::int64_t count = repeat_count(samples[axis], axes[axis].from); count > 0) {
      repeats[axis] = count;
    } else {
      input = resample(node, input, axis, samples[axis]);
    }
  }
  input = repeat_positions(build, input, repeats);
  for (std::int64_t axis = 0; axis < std::ssize(axes); ++axis) {
    input = extrapolate(node, input, axis, samples[axis]);
  }
  return channels_to_second(build, input);
}

/// In f32, and then rounded as onnxruntime does: to the nearest if it antialiases, else toward
/// zero.
TensorId interpolate_integers(OnnxNode& node, const SamplingRules& rules,
                              const std::vector<ResizedAxis>& axes) {
  GraphBuilder& build = node.build;
  const DataType type = build.type(node.input(0));
  const std::size_t first = build.graph().tensors.size();
  const TensorId reals =
      resize_tensor(node, build.convert(node.input(0), DataType::f32), rules, axes);
  for (Tensor& tensor : std::span(build.graph().tensors).subspan(first)) {
    tensor.stays_wide = tensor.type == DataType::f32;
  }
  return build.map({reals}, [&](const Formulas& in) {
    constexpr double kBeyondRounding = 1 + 0x1p-21;  // so that a flat region keeps its value
    const Formula value = in[0] * kBeyondRounding;
    return (rules.antialiases ? compute(Function::round, value) : value).as(type);
  });
}

/// Nearest neighbours are picked before dequantisation, which then cancels with what follows.
void resize_input(OnnxNode& node, const SamplingRules& rules,
                  const std::vector<ResizedAxis>& axes) {
  GraphBuilder& build = node.build;
  std::optional<Dequantised> source = Dequantised::source_of(build, node.input(0));
  const DataType type = build.type(node.input(0));
  Shape shape(axes.size());
  std::ranges::transform(axes, shape.begin(), &ResizedAxis::to);
  if (std::ranges::count(shape, 0) > 0) {
    node.give(build.expand(build.scalar(type, 0), shape));
    return;
  }
  require_valid(element_count(build.shape(node.input(0))) > 0, "its input has no elements");
  if (is_narrow_integer(type) && rules.mode != "nearest") {
    node.give(interpolate_integers(node, rules, axes));
  } else if (source && build.rank(source->scale) + build.rank(source->zero) == 0 &&
             rules.mode == "nearest" && rules.coordinates != "tf_crop_and_resize") {
    source->values = resize_tensor(node, source->values, rules, axes);
    node.give(source->dequantise(build));
  } else {
    node.give(resize_tensor(node, node.input(0), rules, axes));
  }
}

/// Also Resize of opset 10.
void import_upsample(OnnxNode& node) {
  std::vector<ResizedAxis> axes = unchanged_axes(node);
  std::vector<float> scales = node.has("scales") ? node.reals("scales") : reals_from(node, 1);
  if (node.has("height_scale")) {
    scales = {1, 1, node.real("height_scale"), node.real("width_scale")};
  }
  apply_scales(node, listed_axes(node, axes), scales);
  const std::string mode = node.text("mode", "nearest");
  resize_input(node, {mode == "bilinear" ? "linear" : mode, "asymmetric", "legacy"}, axes);
}

void import_resize(OnnxNode& node) {
  if (node.opset < 11) {
    import_upsample(node);
    return;
  }
  const SamplingRules rules{node.text("mode", "nearest"),
                            node.text("coordinate_transformation_mode", "half_pixel"),
                            node.text("nearest_mode", "round_prefer_floor"),
                            node.real("cubic_coeff_a", -0.75F),
                            node.integer("exclude_outside", 0) != 0,
                            node.integer("antialias", 0) != 0};
  std::vector<ResizedAxis> axes = unchanged_axes(node);
  const std::vector<ResizedAxis*> listed = listed_axes(node, axes);
  const std::vector<float> scales = reals_from(node, 2);
  const Shape sizes = node.has_input(3) ? node.integers_from(3) : Shape{};
  require_valid(scales.empty() != sizes.empty(), "it needs either scales or sizes");
  scales.empty() ? apply_sizes(node, listed, sizes) : apply_scales(node, listed, scales);
  if (rules.coordinates == "tf_crop_and_resize") {
    const std::vector<float> region = reals_from(node, 1);
    require_valid(region.size() == 2 * listed.size(), "its roi needs two values for each axis");
    for (std::size_t index = 0; index < listed.size(); ++index) {
      listed[index]->region_start = region[index];
      listed[index]->region_end = region[index + listed.size()];
    }
  }
  resize_input(node, rules, axes);
}

}  // namespace

OnnxOperators resize_operators() {
  return {
      {"Resize", 1, 4,
       "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
       "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
       "Integers of 32 or 64 bits cannot be interpolated, because f32 would round them. An "
       "infinity or NaN reaches only the outputs that give it a weight.",
       import_resize},
      {"Upsample", 1, 2, "height_scale mode scales width_scale", "As Resize.", import_upsample},
  };
}

}  // namespace vnpu::compiler
