#include "compiler/frontend/onnx/operators/indexing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/frontend/onnx/limits.hpp"
#include "compiler/frontend/onnx/operators/dequantised.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/frontend/onnx/operators/slice_assignment.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// The elements of the axes from `first` up to `end`.
std::int64_t count_between(const Shape& shape, std::int64_t first, std::int64_t end) {
  return element_count({shape.begin() + first, shape.begin() + end});
}

/// `data` cut to the extents of `shape` on all axes but `axis`.
TensorId cut_to(GraphBuilder& build, TensorId data, const Shape& shape, std::int64_t axis) {
  const Shape whole = build.shape(data);
  const std::string complaint = fmt::format("indices of shape {} do not fit data of shape {}",
                                            format_shape(shape), format_shape(whole));
  require_valid(shape.size() == whole.size(), complaint);
  for (std::int64_t other = 0; other < std::ssize(shape); ++other) {
    require_valid(other == axis || shape[other] <= whole[other], complaint);
    data = other == axis ? data : build.slice(data, other, 0, shape[other]);
  }
  return data;
}

void import_gather_elements(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const std::int64_t axis = normalise_axis(node.integer("axis", 0), build.rank(node.input(0)));
  const TensorId table = cut_to(build, node.input(0), build.shape(node.input(1)), axis);
  node.give(gather_along(build, table,
                         wrapped_indices(build, node.input(1), build.shape(table)[axis]), axis));
}

/// The tuples along the last axis of input 1, as row-major positions in the axes of input 0 that
/// follow its first `batch_axes`. A tuple that leaves the tensor is clamped, or else gives -1.
TensorId flattened_tuples(const OnnxNode& node, std::int64_t batch_axes, bool clamps) {
  GraphBuilder& build = node.build;
  const Shape data = build.shape(node.input(0));
  const Shape tuples = build.shape(node.input(1));
  require_valid(batch_axes >= 0 && batch_axes < std::ssize(tuples) && tuples.back() > 0 &&
                    batch_axes + tuples.back() <= std::ssize(data) &&
                    std::equal(data.begin(), data.begin() + batch_axes, tuples.begin()),
                fmt::format("indices of shape {} do not fit data of shape {}", format_shape(tuples),
                            format_shape(data)));
  require_valid(count_between(data, batch_axes, batch_axes + tuples.back()) <= kExtentLimit,
                "it indexes more than 2^31 positions");
  TensorId flat = build.scalar(DataType::i32, 0);
  for (std::int64_t part = 0; part < tuples.back(); ++part) {
    const std::int64_t extent = data[batch_axes + part];
    const TensorId index = build.slice(node.input(1), std::ssize(tuples) - 1, part, 1);
    flat = build.map({flat, wrapped_indices(build, index, extent)}, [&](const Formulas& in) {
      const Formula last = in[1].constant(static_cast<double>(extent - 1));
      const Formula zero = in[1].constant(0);
      const Formula inside =
          compute(Function::minimum, compute(Function::maximum, in[1], zero), last);
      const Formula position = (in[0] * static_cast<double>(extent)) + inside;
      const Formula is_valid = compute(Function::bit_and, compute(Function::equal, inside, in[1]),
                                       compute(Function::less_equal, zero, in[0]));
      return clamps ? position : compute(Function::select, is_valid, position, in[1].constant(-1));
    });
  }
  return flat;
}

/// The shape of what GatherND reads or ScatterND writes.
Shape tuple_slices_shape(const OnnxNode& node, std::int64_t batch_axes) {
  const Shape data = node.build.shape(node.input(0));
  Shape shape = node.build.shape(node.input(1));
  const std::int64_t indexed = batch_axes + shape.back();
  shape.pop_back();
  shape.insert(shape.end(), data.begin() + indexed, data.end());
  return shape;
}

void import_gather_nd(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const std::int64_t batch_axes = node.integer("batch_dims", 0);
  const TensorId flat = flattened_tuples(node, batch_axes, true);
  const Shape data = build.shape(node.input(0));
  const Shape tuples = build.shape(node.input(1));
  const std::int64_t end = batch_axes + tuples.back();
  const std::int64_t batches = count_between(data, 0, batch_axes);
  const TensorId table = build.reshape(
      node.input(0),
      {batches, count_between(data, batch_axes, end), count_between(data, end, std::ssize(data))});
  const TensorId indices =
      build.reshape(flat, {batches, count_between(tuples, batch_axes, std::ssize(tuples) - 1), 1});
  node.give(
      build.reshape(gather_along(build, table, indices, 1), tuple_slices_shape(node, batch_axes)));
}

/// With the node's reduction. `indices` broadcast to `updates`.
TensorId scatter_as_asked(OnnxNode& node, TensorId data, TensorId indices, TensorId updates,
                          std::int64_t axis) {
  GraphBuilder& build = node.build;
  build.require_same_type(data, updates);
  const Shape shape = build.shape(data);
  const DataType type = build.type(data);
  const std::string reduction = node.text("reduction", "none");
  if (element_count(build.shape(updates)) == 0) {
    return data;
  }
  if (reduction == "none") {
    return build.emit(Scatter{axis}, {data, indices, updates}, type, shape);
  }
  node.require_support(type != DataType::mask, "a reduction of BOOL");
  if (reduction == "min" || reduction == "max") {
    return build.emit(Scatter{axis, reduction == "min" ? Reducer::minimum : Reducer::maximum},
                      {data, indices, updates}, type, shape);
  }
  const auto accumulated = [&](Reducer reducer, TensorId first, TensorId values) {
    const TensorId totals = build.emit(Scatter{axis, reducer}, {first, indices, values},
                                       is_float(type) ? DataType::f32 : type, shape);
    build.graph().tensors[totals].stays_wide = true;
    return totals;
  };
  if (reduction == "mean" && is_float(type)) {
    const TensorId one = build.reshape(build.scalar(DataType::f32, 1), Shape(shape.size(), 1));
    return build.convert(build.binary(Function::divide, accumulated(Reducer::sum, data, updates),
                                      accumulated(Reducer::sum, one, one)),
                         type);
  }
  node.require_support(reduction == "add" || reduction == "mul",
                       fmt::format("reduction '{}'", reduction));
  return build.convert(
      accumulated(reduction == "add" ? Reducer::sum : Reducer::product, data, updates), type);
}

void import_scatter_elements(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const Shape shape = build.shape(node.input(0));
  const std::int64_t axis = normalise_axis(node.integer("axis", 0), std::ssize(shape));
  Shape padded = build.shape(node.input(1));
  require_valid(build.shape(node.input(2)) == padded, "its indices and updates differ in shape");
  cut_to(build, node.input(0), padded, axis);
  const std::int64_t count = padded[axis];
  padded = shape;
  padded[axis] = count;
  const auto extended = [&](TensorId tensor, std::int64_t fill) {
    const Slice padding{Shape(shape.size(), 0), Shape(shape.size(), 1), fill};
    return build.shape(tensor) == padded
               ? tensor
               : build.emit(padding, {tensor}, build.type(tensor), padded);
  };
  const TensorId indices = extended(wrapped_indices(build, node.input(1), shape[axis]), -1);
  node.give(scatter_as_asked(node, node.input(0), indices, extended(node.input(2), 0), axis));
}

void import_scatter_nd(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const TensorId flat = flattened_tuples(node, 0, false);
  require_valid(build.shape(node.input(2)) == tuple_slices_shape(node, 0),
                fmt::format("its updates must be {}", format_shape(tuple_slices_shape(node, 0))));
  if (const std::optional<TensorId> assigned = assign_slices(node)) {
    node.give(*assigned);
    return;
  }
  const Shape shape = build.shape(node.input(0));
  const std::int64_t indexed = build.shape(node.input(1)).back();
  const std::int64_t count = element_count(build.shape(flat));
  const std::int64_t width = count_between(shape, indexed, std::ssize(shape));
  const TensorId rows = build.reshape(node.input(0), {count_between(shape, 0, indexed), width});
  const TensorId indices = build.reshape(flat, {count, 1});
  const TensorId updates = build.reshape(node.input(2), {count, width});
  node.give(build.reshape(scatter_as_asked(node, rows, indices, updates, 0), shape));
}

/// Each position works out the one that it mirrors.
void import_reverse_sequence(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const Shape shape = build.shape(node.input(0));
  const std::int64_t rank = std::ssize(shape);
  const Shape axes =
      normalise_axes({node.integer("batch_axis", 1), node.integer("time_axis", 0)}, rank);
  const TensorId lengths = build.reshape(node.number_input(1), {shape[axes[0]]});
  const TensorId sources =
      build.map({positions_along(build, shape[axes[1]], axes[1], rank),
                 build.along_axis(lengths, axes[0], rank)},
                [](const Formulas& in) {
                  const Formula length = in[1].as(DataType::i32);
                  return compute(Function::select, compute(Function::less, in[0], length),
                                 length - in[0] - 1, in[0]);
                });
  node.give(gather_along(build, node.input(0), sources, axes[1]));
}

void import_one_hot(OnnxNode& node) {
  GraphBuilder& build = node.build;
  Shape shape = build.shape(node.input(0));
  const std::int64_t axis = normalise_axis(node.integer("axis", -1), std::ssize(shape) + 1);
  const std::int64_t depth = integers_of(
      build.value(build.convert(build.reshape(node.number_input(1), {}), DataType::i64)))[0];
  require_valid(depth > 0, fmt::format("its depth is {}", depth));
  shape.insert(shape.begin() + axis, 1);
  const TensorId indices = build.convert(build.reshape(node.input(0), shape), DataType::i64);
  const TensorId values = build.reshape(node.input(2), {2});
  node.give(build.map({build.slice(values, 0, 0, 1), build.slice(values, 0, 1, 1),
                       wrapped_indices(build, indices, depth),
                       positions_along(build, depth, axis, std::ssize(shape))},
                      [](const Formulas& in) {
                        return compute(Function::select, compute(Function::equal, in[2], in[3]),
                                       in[1], in[0]);
                      }));
}

/// Whether column - row stands in `relation` to `diagonal`, in the last two axes of `shape`.
TensorId diagonal_mask(GraphBuilder& build, const Shape& shape, TensorId diagonal,
                       const std::function<Formula(Formula, Formula)>& relation) {
  require_valid(shape.size() >= 2, "its input must have at least two axes");
  return build.map({positions_along(build, shape[shape.size() - 2], 0, 2),
                    positions_along(build, shape.back(), 1, 2), build.reshape(diagonal, {})},
                   [&](const Formulas& in) {
                     return relation((in[1] - in[0]).as(DataType::i64), in[2].as(DataType::i64));
                   });
}

void import_trilu(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const bool is_upper = node.integer("upper", 1) != 0;
  const TensorId kept =
      diagonal_mask(build, build.shape(node.input(0)),
                    node.has_input(1) ? node.input(1) : build.scalar(DataType::i64, 0),
                    [&](Formula at, Formula k) {
                      return compute(Function::less_equal, is_upper ? k : at, is_upper ? at : k);
                    });
  node.give(build.map({node.input(0), kept}, [](const Formulas& in) {
    return compute(Function::select, in[1], in[0], in[0].constant(0));
  }));
}

void import_eye_like(OnnxNode& node) {
  GraphBuilder& build = node.build;
  require_valid(build.rank(node.input(0)) == 2, "its input must be a matrix");
  const TensorId ones =
      diagonal_mask(build, build.shape(node.input(0)),
                    build.add(constant_from_integers(DataType::i64, {}, {node.integer("k", 0)})),
                    [](Formula at, Formula k) { return compute(Function::equal, at, k); });
  node.give(build.convert(ones, node.has("dtype") ? data_type_from_onnx(node.integer("dtype"))
                                                  : build.type(node.input(0))));
}

}  // namespace

TensorId positions_along(GraphBuilder& build, std::int64_t extent, std::int64_t axis,
                         std::int64_t rank) {
  require_valid(extent <= kShapeValueLimit,
                fmt::format("it numbers an axis of {}; the limit is {}", extent, kShapeValueLimit));
  Shape shape(rank, 1);
  shape[axis] = extent;
  return build.add(constant_from_integers(DataType::i32, shape, axes_from(0, extent)));
}

TensorId wrapped_indices(GraphBuilder& build, TensorId indices, std::int64_t extent) {
  const DataType type = build.type(indices);
  require_valid(type == DataType::i32 || type == DataType::i64,
                fmt::format("its indices are {}, not INT32 or INT64", name_of(type)));
  return build.map({indices}, [&](const Formulas& in) {
    Formula index = in[0];
    if (type == DataType::i64) {  // a huge index must not wrap into the axis
      index = clamp_between(index, INT32_MIN, INT32_MAX).as(DataType::i32);
    }
    return compute(Function::select, compute(Function::less, index, index.constant(0)),
                   index + static_cast<double>(extent), index);
  });
}

TensorId gather_along(GraphBuilder& build, TensorId table, TensorId indices, std::int64_t axis) {
  Shape others = build.shape(table);
  others[axis] = 1;
  return build.emit(Gather{axis}, {table, indices}, build.type(table),
                    broadcast_shapes(others, build.shape(indices)).value());
}

TensorId gather_slices(GraphBuilder& build, TensorId data, TensorId indices, std::int64_t axis) {
  if (std::optional<Dequantised> source = Dequantised::source_of(build, data);
      source && build.rank(source->scale) + build.rank(source->zero) == 0) {
    source->values = gather_slices(build, source->values, indices, axis);
    return source->dequantise(build);
  }
  Shape shape = build.shape(data);
  const Shape picks = build.shape(indices);
  const TensorId list =
      build.along_axis(wrapped_indices(build, indices, shape[axis]), axis, std::ssize(shape));
  shape.insert(shape.erase(shape.begin() + axis), picks.begin(), picks.end());
  return build.reshape(gather_along(build, data, list, axis), shape);
}

OnnxOperators indexing_operators() {
  constexpr const char* kClamps = "An index outside its axis is clamped.";
  constexpr const char* kScatter =
      "A mean takes floats. The last of equal indices wins, and one outside its axis does nothing.";
  return {
      {"GatherElements", 2, 2, "axis", kClamps, import_gather_elements},
      {"GatherND", 2, 2, "batch_dims", kClamps, import_gather_nd},
      {"Scatter", 3, 3, "axis", kScatter, import_scatter_elements},
      {"ScatterElements", 3, 3, "axis reduction", kScatter, import_scatter_elements},
      {"ScatterND", 3, 3, "reduction",
       "As ScatterElements, but constant indices that name a box cost one pass.",
       import_scatter_nd},
      {"ReverseSequence", 2, 2, "batch_axis time_axis", "", import_reverse_sequence},
      {"OneHot", 3, 3, "axis", "", import_one_hot},
      {"Trilu", 1, 2, "upper", "", import_trilu},
      {"EyeLike", 1, 1, "dtype k", "", import_eye_like},
  };
}

}  // namespace vnpu::compiler
