#include "compiler/frontend/onnx/operators/slicing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/indexing.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// Each run is a copy that may have to read all of the input, which a Gather reads once.
constexpr std::size_t kRunLimit = 4;

void import_concat(OnnxNode& node) {
  std::vector<TensorId> inputs;
  for (std::size_t index = 0; index < node.inputs.size(); ++index) {
    inputs.push_back(node.input(index));
  }
  node.give(
      node.build.concat(inputs, normalise_axis(node.integer("axis"), node.build.rank(inputs[0]))));
}

void import_split(OnnxNode& node) {
  const TensorId input = node.input(0);
  const std::int64_t axis = normalise_axis(node.integer("axis", 0), node.build.rank(input));
  const std::int64_t extent = node.build.shape(input)[axis];
  const std::int64_t parts = std::ssize(node.outputs);
  require_valid(node.integer("num_outputs", parts) == parts,
                fmt::format("num_outputs differs from its {} outputs", parts));
  Shape even(parts, ceil_div(extent, parts));
  even.back() = extent - ((parts - 1) * even.front());
  const Shape sizes = node.list("split", 1).value_or(even);
  const std::string complaint = fmt::format("cannot split {} into {} outputs of sizes {}", extent,
                                            parts, format_shape(sizes));
  require_valid(std::ssize(sizes) == parts, complaint);
  std::int64_t start = 0;
  for (std::int64_t part = 0; part < parts; start += sizes[part++]) {
    require_valid(sizes[part] >= 0 && sizes[part] <= extent - start, complaint);
    node.outputs[part] = node.build.slice(input, axis, start, sizes[part]);
  }
  require_valid(start == extent, complaint);
}

void import_slice(OnnxNode& node) {
  const TensorId input = node.input(0);
  Shape shape = node.build.shape(input);
  const Shape starts = node.list("starts", 1).value_or(Shape{});
  const Shape ends = node.list("ends", 2).value_or(Shape{});
  const Shape axes = normalise_axes(node.list("axes", 3).value_or(axes_from(0, std::ssize(starts))),
                                    std::ssize(shape));
  const Shape steps = node.has_input(4) ? node.integers_from(4) : Shape(starts.size(), 1);
  require_valid(
      ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
      "its starts, ends, axes and steps must have one length");
  Slice slice{Shape(shape.size(), 0), Shape(shape.size(), 1)};
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const std::int64_t axis = axes[index];
    const std::int64_t extent = shape[axis];
    const std::int64_t step = std::clamp(steps[index], -kExtentLimit, kExtentLimit);
    require_valid(step != 0, "a step must not be 0");
    const std::int64_t shift = step < 0 ? 1 : 0;
    const auto bounded = [&](std::int64_t position, std::int64_t lowest) {
      return std::min(std::max(position < 0 ? position + extent : position, lowest),
                      extent - shift);
    };
    slice.start[axis] = bounded(starts[index], 0);
    const std::int64_t distance = bounded(ends[index], -shift) - slice.start[axis];
    shape[axis] =
        std::max<std::int64_t>(ceil_div(step < 0 ? -distance : distance, std::abs(step)), 0);
    slice.step[axis] = shape[axis] > 1 ? step : 1;
  }
  const bool is_whole = shape == node.build.shape(input) && slice.step == Shape(shape.size(), 1);
  node.give(is_whole ? input : node.build.emit(slice, {input}, node.build.type(input), shape));
}

void import_gather(OnnxNode& node) {
  GraphBuilder& build = node.build;
  Shape shape = build.shape(node.input(0));
  const std::int64_t axis = normalise_axis(node.integer("axis", 0), std::ssize(shape));
  const Shape index_shape = build.shape(node.input(1));
  if (!build.is_known(node.input(1)) || element_count(index_shape) > kShapeValueLimit) {
    node.give(gather_slices(build, node.input(0), node.input(1), axis));
    return;
  }
  Shape indices = node.integers_from(1);
  for (std::int64_t& index : indices) {
    if (index < -shape[axis] || index >= shape[axis]) {
      throw InputError(fmt::format("index {} is outside an axis of {}", index, shape[axis]));
    }
    index += index < 0 ? shape[axis] : 0;
  }
  shape.insert(shape.erase(shape.begin() + axis), index_shape.begin(), index_shape.end());
  node.give(build.reshape(take_positions(node.build, node.input(0), axis, indices), shape));
}

TensorId pad_with_value(OnnxNode& node, Slice slice, const Shape& shape) {
  GraphBuilder& build = node.build;
  const TensorId input = node.input(0);
  const DataType type = build.type(input);
  const TensorId value = node.has_input(2) ? build.reshape(node.input(2), {})
                                           : build.scalar(type, node.real("value", 0));
  build.require_same_type(input, value);
  if (build.is_known(value)) {
    slice.fill = integers_of(build.value(value))[0];
    return build.emit(slice, {input}, type, shape);
  }
  const TensorId ones = build.expand(build.scalar(DataType::mask, 1), build.shape(input));
  return build.map(
      {build.emit(slice, {ones}, DataType::mask, shape), build.emit(slice, {input}, type, shape),
       value},
      [](const Formulas& in) { return compute(Function::select, in[0], in[1], in[2]); });
}

/// Which position of an axis of `extent` stands at `position`, which may be outside it.
std::int64_t padded_source(const std::string& mode, std::int64_t position, std::int64_t extent) {
  if (mode == "edge" || extent == 1) {
    return std::clamp<std::int64_t>(position, 0, extent - 1);
  }
  const std::int64_t period = mode == "wrap" ? extent : 2 * (extent - 1);
  const std::int64_t phase = position - round_down(position, period);
  return phase < extent ? phase : period - phase;
}

/// Negative pads cut the input before the others repeat it.
TensorId pad_with_copies(OnnxNode& node, const std::string& mode, const Slice& slice,
                         const Shape& shape) {
  TensorId result = node.input(0);
  if (std::ranges::count(shape, 0) > 0) {
    return node.build.emit(slice, {result}, node.build.type(result), shape);
  }
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const std::int64_t start = slice.start[axis];
    const std::int64_t first = std::max<std::int64_t>(start, 0);
    const std::int64_t kept = std::min(node.build.shape(result)[axis], start + shape[axis]) - first;
    require_valid(kept > 0, "its pads leave nothing to repeat");
    require_valid(shape[axis] <= kShapeValueLimit,
                  fmt::format("mode '{}' gives an axis of {}; the limit is {}", mode, shape[axis],
                              kShapeValueLimit));
    Shape indices;
    for (std::int64_t position = start; position < start + shape[axis]; ++position) {
      indices.push_back(first + padded_source(mode, position - first, kept));
    }
    result = take_positions(node.build, result, axis, indices);
  }
  return result;
}

void import_pad(OnnxNode& node) {
  Shape shape = node.build.shape(node.input(0));
  const std::int64_t rank = std::ssize(shape);
  const Shape pads = node.list("pads", 1).value_or(Shape{});
  const Shape axes =
      node.has_input(3) ? normalise_axes(node.integers_from(3), rank) : axes_from(0, rank);
  require_valid(pads.size() == 2 * axes.size(),
                fmt::format("it has {} pads for {} axes", pads.size(), axes.size()));
  for (const std::int64_t pad : pads) {
    require_valid(pad >= -kExtentLimit && pad <= kExtentLimit,
                  fmt::format("pad {} is too large", pad));
  }
  Slice slice{Shape(rank, 0), Shape(rank, 1)};
  for (std::size_t index = 0; index < axes.size(); ++index) {
    slice.start[axes[index]] = -pads[index];
    shape[axes[index]] += pads[index] + pads[index + axes.size()];
  }
  const std::string mode = node.text("mode", "constant");
  require_valid(mode == "constant" || mode == "edge" || mode == "reflect" || mode == "wrap",
                fmt::format("mode is '{}', not constant, edge, reflect or wrap", mode));
  if (pads == Shape(pads.size(), 0)) {
    node.give(node.input(0));
  } else {
    node.give(mode == "constant" ? pad_with_value(node, slice, shape)
                                 : pad_with_copies(node, mode, slice, shape));
  }
}

void import_centre_crop_or_pad(OnnxNode& node) {
  TensorId result = node.input(0);
  const std::int64_t rank = node.build.rank(result);
  const Shape axes = normalise_axes(node.integers("axes", axes_from(0, rank)), rank);
  const Shape extents = node.integers_from(1);
  require_valid(extents.size() == axes.size(),
                fmt::format("it has {} extents for {} axes", extents.size(), axes.size()));
  check_shape(extents);
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const std::int64_t surplus = node.build.shape(result)[axes[index]] - extents[index];
    result = node.build.slice(result, axes[index], surplus / 2, extents[index]);
  }
  node.give(result);
}

}  // namespace

TensorId take_positions(GraphBuilder& build, TensorId input, std::int64_t axis,
                        const Shape& indices) {
  std::vector<TensorId> runs;
  for (std::size_t first = 0, end = 0; first < indices.size(); first = end) {
    if (runs.size() == kRunLimit) {
      const Tensor list = constant_from_integers(DataType::i32, {std::ssize(indices)}, indices);
      return gather_slices(build, input, build.add(list), axis);
    }
    const std::int64_t step = first + 1 < indices.size() ? indices[first + 1] - indices[first] : 1;
    for (end = first + 1; end < indices.size() && indices[end] - indices[end - 1] == step;) {
      ++end;
    }
    Shape shape = build.shape(input);
    shape[axis] = static_cast<std::int64_t>(end - first);
    runs.push_back(step == 0 ? build.expand(build.slice(input, axis, indices[first], 1), shape)
                             : build.slice(input, axis, indices[first], shape[axis], step));
  }
  return runs.empty() ? build.slice(input, axis, 0, 0) : build.concat(runs, axis);
}

OnnxOperators slicing_operators() {
  return {
      {"Concat", 1, kAnyNumber, "axis", "", import_concat},
      {"Split", 1, 2, "axis num_outputs split", "", import_split},
      {"Slice", 1, 5, "axes ends starts", "", import_slice},
      {"Gather", 2, 2, "axis", "A run-time index outside its axis is clamped.", import_gather},
      {"CenterCropPad", 2, 2, "axes", "", import_centre_crop_or_pad},
      {"Pad", 1, 4, "mode pads value", "", import_pad},
  };
}

}  // namespace vnpu::compiler
