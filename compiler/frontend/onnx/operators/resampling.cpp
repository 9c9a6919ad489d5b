#include "compiler/frontend/onnx/operators/resampling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/indexing.hpp"
#include "compiler/frontend/onnx/operators/slicing.hpp"
#include "compiler/frontend/onnx/operators/taps.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::int64_t kStencilTapLimit = 5;

/// An axis that falls into periods, each of which makes its outputs from the same few views of the
/// input. No output uses more views than there are `slots`, so view v can share slot v % slots.
struct Stencil {
  std::int64_t periods = 1;
  std::int64_t step = 1;    // the inputs of a period
  std::int64_t phases = 1;  // and its outputs
  std::int64_t lowest = 0;  // where the first view starts
  std::int64_t views = 0;
  std::int64_t slots = 0;

  Stencil(std::int64_t extent, const Samples& samples)
      : periods(std::gcd(extent, std::ssize(samples))),
        step(extent / periods),
        phases(std::ssize(samples) / periods),
        lowest(samples[0].first) {
    std::int64_t end = lowest;
    for (std::int64_t at = 0; at < std::ssize(samples); ++at) {
      const std::int64_t offset = samples[at].first - (at / phases * step);
      lowest = std::min(lowest, offset);
      end = std::max(end, offset + std::ssize(samples[at].weights));
      slots = std::max(slots, std::ssize(samples[at].weights));
    }
    views = end - lowest;
  }
};

TensorId mix_by_stencil(GraphBuilder& build, TensorId input, std::int64_t axis,
                        const Samples& samples, const Stencil& stencil) {
  Shape shape = build.shape(input);
  const auto [periods, step, phases, lowest, views, slots] = stencil;
  std::vector weights(slots, std::vector<float>(samples.size()));
  std::vector is_chosen(views, Shape(samples.size()));
  std::vector<bool> weighs_by_zero(slots);
  for (std::int64_t at = 0; at < std::ssize(samples); ++at) {
    for (std::int64_t slot = 0; slot < slots; ++slot) {
      std::optional<std::int64_t> chosen;  // the view with a weight, or else one of padding
      for (std::int64_t view = slot; view < views && weights[slot][at] == 0; view += slots) {
        const std::int64_t position = (at / phases * step) + lowest + view;
        const std::int64_t tap = position - samples[at].first;
        const bool is_tap = tap >= 0 && tap < std::ssize(samples[at].weights);
        weights[slot][at] = is_tap ? samples[at].weights[tap] : 0;
        chosen = weights[slot][at] != 0 || position < 0 || position >= shape[axis] ? view : chosen;
      }
      is_chosen[chosen.value_or(slot)][at] = 1;
      weighs_by_zero[slot] = weighs_by_zero[slot] || !chosen;
    }
  }
  Shape view_shape = shape;
  view_shape[axis] = periods;
  view_shape.insert(view_shape.begin() + axis + 1, 1);
  Shape by_output(view_shape.size(), 1);
  by_output[axis] = periods;
  by_output[axis + 1] = phases;
  const TensorId padded = build.slice(input, axis, lowest, ((periods - 1) * step) + views);
  std::vector<TensorId> operands;  // each view, and its slot's weights or whether it is chosen
  for (std::int64_t view = 0; view < views; ++view) {
    operands.push_back(build.reshape(build.slice(padded, axis, view, periods, step), view_shape));
    operands.push_back(build.add(
        view < slots ? constant_from_reals(DataType::f32, by_output, weights[view])
                     : constant_from_integers(DataType::mask, by_output, is_chosen[view])));
  }
  const TensorId sum = build.map(operands, [&](const Formulas& in) {
    Formula total;
    for (std::int64_t slot = 0; slot < stencil.slots; ++slot) {
      Formula value = in[2 * slot];
      for (std::int64_t view = slot + stencil.slots; view < stencil.views; view += stencil.slots) {
        value = compute(Function::select, in[(2 * view) + 1], in[2 * view], value);
      }
      const Formula weight = in[(2 * slot) + 1];
      const Formula term = weighs_by_zero[slot] ? weighted_tap(value, weight) : value * weight;
      total = slot == 0 ? term : total + term;
    }
    return total;
  });
  shape[axis] = std::ssize(samples);
  return build.reshape(sum, shape);
}

/// A Map for each run of outputs that have the same taps, which spares a copy of the output for
/// each tap. Nothing unless the runs are few, and large enough to pay for their kernels.
std::optional<TensorId> mix_by_runs(GraphBuilder& build, TensorId input, std::int64_t axis,
                                    const Samples& samples) {
  constexpr std::int64_t kMostRuns = 256;
  constexpr std::int64_t kLeastRunElements = 1 << 14;
  std::vector<std::span<const Sample>> runs;
  for (auto first = samples.begin(), end = first; first != samples.end(); first = end) {
    end = std::find_if(first, samples.end(), [&](const Sample& each) {
      return each.first != first->first || each.weights.size() != first->weights.size();
    });
    runs.emplace_back(first, end);
  }
  const auto is_short = [](const Sample& each) {
    return std::ssize(each.weights) <= kStencilTapLimit && std::ranges::count(each.weights, 0) == 0;
  };
  Shape shape = build.shape(input);
  shape[axis] = std::ssize(samples);
  if (std::ssize(runs) > std::min(kMostRuns, element_count(shape) / kLeastRunElements) ||
      !std::ranges::all_of(samples, is_short)) {
    return std::nullopt;
  }
  std::vector<TensorId> parts;
  for (const std::span<const Sample> run : runs) {
    std::vector<TensorId> operands;
    for (std::int64_t tap = 0; tap < std::ssize(run[0].weights); ++tap) {
      std::vector<float> weights;
      for (const Sample& sample : run) {
        weights.push_back(sample.weights[tap]);
      }
      const TensorId list =
          build.add(constant_from_reals(DataType::f32, {std::ssize(run)}, weights));
      operands.push_back(build.slice(input, axis, run[0].first + tap, 1));
      operands.push_back(build.along_axis(list, axis, std::ssize(shape)));
    }
    parts.push_back(weighted_pairs(build, operands, false));
  }
  return build.concat(parts, axis);
}

/// An output that has fewer than `taps` shares its greatest weight among copies of that tap. Pixels
/// of a few channels would leave most lanes idle, so their elements are gathered one by one.
TensorId mix_by_gathering(GraphBuilder& build, TensorId input, std::int64_t axis,
                          const Samples& samples, std::int64_t taps) {
  constexpr std::int64_t kMostThinChannels = 8;
  Shape shape = build.shape(input);
  Shape table = shape;
  std::int64_t width = element_count({shape.begin() + axis + 1, shape.end()});
  if (width <= kMostThinChannels && shape[axis] * width <= kExtentLimit) {
    table.resize(axis + 1);
    table[axis] *= width;
  } else {
    width = 1;
  }
  const std::int64_t count = std::ssize(samples) * width;
  Shape positions(taps * count);
  std::vector<float> weights(taps * count);
  for (std::int64_t at = 0; at < count; ++at) {
    const auto& [first, own, is_extrapolated] = samples[at / width];
    const std::int64_t greatest = std::ranges::max_element(own) - own.begin();
    const auto copies = static_cast<float>(1 + taps - std::ssize(own) + std::ranges::count(own, 0));
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const std::int64_t source = tap < std::ssize(own) && own[tap] != 0 ? tap : greatest;
      positions[(tap * count) + at] = ((first + source) * width) + (at % width);
      weights[(tap * count) + at] = source == greatest ? own[source] / copies : own[source];
    }
  }
  Shape by_tap(table.size() + 1, 1);
  by_tap[axis] = taps;
  by_tap[axis + 1] = count;
  const TensorId indices =
      build.add(constant_from_integers(DataType::i32, {taps, count}, positions));
  const TensorId values = gather_slices(build, build.reshape(input, table), indices, axis);
  const TensorId factors = build.add(constant_from_reals(DataType::f32, by_tap, weights));
  shape[axis] = std::ssize(samples);
  return build.reshape(weighted_sum(build, values, factors, axis, false), shape);
}

}  // namespace

TensorId resample(OnnxNode& node, TensorId input, std::int64_t axis, const Samples& samples) {
  if (std::ranges::all_of(samples, [](const Sample& each) { return each.weights.size() == 1; })) {
    Shape positions;
    for (const Sample& sample : samples) {
      positions.push_back(sample.first);
    }
    return take_positions(node.build, input, axis, positions);
  }
  const DataType type = node.build.type(input);
  node.require_support(is_float(type), fmt::format("interpolation in {}", name_of(type)));
  const Stencil stencil(node.build.shape(input)[axis], samples);
  if (stencil.views <= kStencilTapLimit) {
    return mix_by_stencil(node.build, input, axis, samples, stencil);
  }
  const std::optional<TensorId> mixed = mix_by_runs(node.build, input, axis, samples);
  return mixed ? *mixed : mix_by_gathering(node.build, input, axis, samples, stencil.slots);
}

}  // namespace vnpu::compiler
