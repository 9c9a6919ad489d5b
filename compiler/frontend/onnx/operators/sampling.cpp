#include "compiler/frontend/onnx/operators/sampling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

/// In f32, as onnxruntime computes it: its rounding decides between two equally near positions.
float source_coordinate(const std::string& rule, const ResizedAxis& axis, float position) {
  const auto from = static_cast<float>(axis.from);
  const auto to = static_cast<float>(axis.to);
  const float centred = ((position + 0.5F) / axis.scale) - 0.5F;
  if (rule == "half_pixel") return centred;
  if (rule == "asymmetric") return position / axis.scale;
  if (rule == "pytorch_half_pixel") return axis.to > 1 ? centred : 0;
  if (rule == "tf_half_pixel_for_nn") return (position + 0.5F) / axis.scale;
  if (rule == "align_corners") return axis.to > 1 ? position * (from - 1) / (to - 1) : 0;
  if (rule == "half_pixel_symmetric") {
    const float offset = from / 2 * (1 - (to / (axis.scale * from)));
    return offset + ((position + 0.5F) / axis.scale) - 0.5F;
  }
  if (rule == "tf_crop_and_resize") {
    const float length = axis.region_end - axis.region_start;
    return axis.to > 1
               ? (axis.region_start * (from - 1)) + (position * length * (from - 1) / (to - 1))
               : 0.5F * (axis.region_start + axis.region_end) * (from - 1);
  }
  throw InputError(fmt::format("'{}' is no coordinate_transformation_mode", rule));
}

float nearest_position(const std::string& rule, const ResizedAxis& axis, float coordinate) {
  if (rule == "legacy") return axis.scale < 1 ? std::ceil(coordinate) : std::floor(coordinate);
  if (rule == "floor") return std::floor(coordinate);
  if (rule == "ceil") return std::ceil(coordinate);
  if (rule == "round_prefer_floor") return std::ceil(coordinate - 0.5F);
  if (rule == "round_prefer_ceil") return std::floor(coordinate + 0.5F);
  throw InputError(fmt::format("'{}' is no nearest_mode", rule));
}

/// The triangle, or Keys's cubic.
double filter_weight(const SamplingRules& rules, double distance) {
  if (rules.mode == "linear") {
    return std::max(1 - distance, 0.0);
  }
  const double a = rules.cubic_coefficient;
  if (distance <= 1) {
    return ((((a + 2) * distance) - (a + 3)) * distance * distance) + 1;
  }
  return distance < 2 ? a * (((((distance - 5) * distance) + 8) * distance) - 4) : 0;
}

/// Positions beyond an end count as that end, unless they are excluded.
Sample interpolate(const SamplingRules& rules, const ResizedAxis& axis, double coordinate) {
  const double stretch = rules.antialiases ? std::max(1.0 / axis.scale, 1.0) : 1;
  const double radius = (rules.mode == "linear" ? 1 : 2) * stretch;
  const auto lowest = static_cast<std::int64_t>(std::floor(coordinate - radius)) + 1;
  const auto highest = static_cast<std::int64_t>(std::ceil(coordinate + radius)) - 1;
  const auto inside = [&](std::int64_t position) {
    return std::clamp<std::int64_t>(position, 0, axis.from - 1);
  };
  std::vector<double> weights(inside(highest) - inside(lowest) + 1);
  double total = 0;
  for (std::int64_t position = lowest; position <= highest; ++position) {
    if (!rules.excludes_outside || position == inside(position) || weights.size() == 1) {
      const double distance = std::fabs(static_cast<double>(position) - coordinate);
      const double weight = filter_weight(rules, distance / stretch);
      weights[inside(position) - inside(lowest)] += weight;
      total += weight;
    }
  }
  Sample sample{.first = inside(lowest)};
  for (const double weight : weights) {
    if (weight == 0 && sample.weights.empty() && sample.first < inside(highest)) {
      ++sample.first;
    } else {
      sample.weights.push_back(static_cast<float>(weight / total));
    }
  }
  while (sample.weights.size() > 1 && sample.weights.back() == 0) {
    sample.weights.pop_back();
  }
  return sample;
}

}  // namespace

std::vector<Sample> sample_axis(const SamplingRules& rules, const ResizedAxis& axis) {
  if (rules.mode != "nearest" && rules.mode != "linear" && rules.mode != "cubic") {
    throw InputError(fmt::format("mode is '{}', not nearest, linear or cubic", rules.mode));
  }
  const auto last = static_cast<float>(axis.from - 1);
  std::vector<Sample> samples;
  for (std::int64_t position = 0; position < axis.to; ++position) {
    const float coordinate =
        source_coordinate(rules.coordinates, axis, static_cast<float>(position));
    if (rules.coordinates == "tf_crop_and_resize" && !(coordinate >= 0 && coordinate <= last)) {
      samples.push_back({coordinate < 0 ? 0 : axis.from - 1, {1}, true});
    } else if (rules.mode == "nearest") {
      const auto nearest =
          static_cast<std::int64_t>(nearest_position(rules.rounding, axis, coordinate));
      samples.push_back({std::clamp<std::int64_t>(nearest, 0, axis.from - 1), {1}});
    } else {
      samples.push_back(interpolate(rules, axis, coordinate));
    }
  }
  return samples;
}

}  // namespace vnpu::compiler
