// Gather, in one of three ways. The sequencer can fetch just the rows that the indices name from a
// table in device memory. A short table is looked up in registers. Any other passes through VTCM,
// where an indexed kernel picks from it.

#include <algorithm>

#include "compiler/backend/lowering/operations.hpp"
#include "compiler/backend/lowering/row_choice.hpp"
#include "compiler/backend/lowering/tables.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

/// The longest table that the `gather` primitive keeps in registers.
constexpr std::int64_t kShortTableBytes = 1024;

/// A transfer of its own takes about as long as this many bytes of a stream, however short it is.
constexpr std::int64_t kLeastTransferBytes = 512;
/// Likewise each run of a transfer, and each row that a vector unit picks.
constexpr std::int64_t kLeastRunBytes = 64;
/// A tile's part of a table, in all the slots of its ring, can count on VTCM divided by this.
constexpr std::int64_t kPartsInVtcm = 4;

/// The axes along which the indices vary come first, so that what each one picks lies together.
AxisOrder rows_first(const Shape& indices, int axis) {
  AxisOrder order = row_major(indices.size());
  std::ranges::stable_partition(
      order, [&](std::int64_t other) { return other == axis || indices[other] > 1; });
  return order;
}

/// The bytes that lie side by side in what one index picks. A constant can have any layout.
std::int64_t picked_run_bytes(LoweringContext& context, const Node& node, int axis) {
  const Tensor& table = context.tensor(node.inputs[0]);
  const Shape& indices = context.tensor(node.inputs[1]).shape;
  const View view = table.is_constant
                        ? dense_view(0, table.type, table.shape, rows_first(indices, axis))
                        : context.view_of(node.inputs[0]);
  const AxisOrder order = order_of(view);
  std::int64_t bytes = size_of(view.type);
  for (auto own = order.rbegin(); own != order.rend(); ++own) {
    if (*own != axis && indices[*own] == 1 && view.strides_bytes[*own] == bytes) {
      bytes *= view.shape[*own];
    }
  }
  return bytes;
}

/// A computed table is sure to be there only if it is too large for VTCM.
bool is_in_device_memory(LoweringContext& context, TensorId id) {
  if (context.tensor(id).is_constant) {
    return true;
  }
  const View view = context.view_of(id);
  return context.is_given(view) ||
         element_count(view.shape) * size_of(view.type) > context.target().vtcm.usable_bytes;
}

/// Compares the bytes that would be moved. A table that needs several tiles is read again for each
/// tile of the result, which comes to about as much as the result for each of its parts.
bool is_worth_fetching_rows(LoweringContext& context, const Node& node, int axis,
                            std::int64_t run_bytes) {
  const Tensor& table = context.tensor(node.inputs[0]);
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  const double result_bytes = real(byte_count(context.tensor(node.output)));
  const double fetched_bytes =
      std::max(result_bytes * real(std::max(run_bytes, kLeastRunBytes)) / real(run_bytes),
               real(element_count(context.tensor(node.inputs[1]).shape) * kLeastTransferBytes));
  const std::int64_t parts =
      ceil_div(table.shape[axis] * std::min<std::int64_t>(run_bytes, kVectorBytes) * kPartsInVtcm,
               context.target().vtcm.usable_bytes);
  const double pass_bytes =
      result_bytes * std::max(real(kLeastRunBytes) / real(4 * run_bytes), 1.0);
  return is_in_device_memory(context, node.inputs[0]) &&
         fetched_bytes < real(byte_count(table)) + (pass_bytes * real(parts));
}

void fetch_rows(LoweringContext& context, const Node& node, int axis) {
  View indices = context.view_of(node.inputs[1]);
  if (context.tensor(node.inputs[1]).is_constant) {  // the rows come on the constants' channel
    indices = rearranged(context, indices, row_major(indices.shape.size()));
  }
  const AxisOrder order = rows_first(indices.shape, axis);
  View table = context.view_preferring(node.inputs[0], order);
  const ChosenRows chosen = choose_rows(table, axis, indices);

  Nest nest(context, context.place(node.output, order));
  const auto in_order = [&](const View& view) {
    Access access = view.access({});
    for (const std::int64_t own : order) {
      if (view.shape[own] > 1) {
        access.dimensions.push_back(view.dimension(static_cast<int>(own), {{nest.axis(own)}}));
      }
    }
    return access;
  };
  const Access list = in_order(indices);
  Access rows = in_order(table);
  rows.choice = chosen.through(list, nest.add_input(list));
  nest.finish(nest.load(std::move(rows)));
}

AxisOrder with_axis_last(std::size_t rank, int axis) {
  AxisOrder order = row_major(rank);
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return order;
}

void look_up_in_registers(LoweringContext& context, const Node& node, int axis) {
  const AxisOrder order = with_axis_last(context.tensor(node.output).shape.size(), axis);
  View table = context.view_preferring(node.inputs[0], order);
  if (!is_contiguous_along(table, axis)) {
    table = rearranged(context, table, order);
  }
  Nest nest(context, context.place(node.output, order));
  const Value index = nest.load(nest.aligned(context.view_of(node.inputs[1])));
  const Dimension whole = table.dimension(axis, {}, 0, table.shape[axis]);
  table.shape[axis] = 1;
  Access access = nest.aligned(table);
  access.dimensions.push_back(whole);
  nest.finish(
      nest.code().gather(nest.add_input(std::move(access)), table.type, index, whole.extent));
}

/// Whether a table whose rows lie scattered is read often enough to pay for a copy in which each
/// lies together. A unit picks a row about as fast as one element.
bool is_worth_joining_rows(LoweringContext& context, const Node& node, int axis) {
  constexpr std::int64_t kLeastReadings = 2;
  const Tensor& table = context.tensor(node.inputs[0]);
  const Shape& indices = context.tensor(node.inputs[1]).shape;
  std::int64_t row_bytes = size_of(table.type);
  for (int other = 0; other < std::ssize(indices); ++other) {
    row_bytes *= other != axis && indices[other] == 1 ? table.shape[other] : 1;
  }
  return row_bytes >= kLeastRunBytes &&
         byte_count(context.tensor(node.output)) >= kLeastReadings * byte_count(table);
}

void pick_from_table(LoweringContext& context, const Node& node, int axis, bool picks_rows,
                     bool joins_rows) {
  const Shape& picks = context.tensor(node.inputs[1]).shape;
  const TableLayout layout(context, context.tensor(node.inputs[0]), picks, axis);
  const View given = context.view_preferring(
      node.inputs[0], picks_rows ? rows_first(picks, axis) : with_axis_last(picks.size(), axis));
  const View table =
      layout.suitable(joins_rows ? rearranged(context, given, rows_first(picks, axis)) : given);
  const View indices = layout.suitable(context.view_of(node.inputs[1]));
  const AxisOrder natural = picks_rows ? rows_first(picks, axis) : order_of(table);
  layout.write_result(node.output, table.type, natural, [&](const View& output) {
    Nest nest(context, output);
    for (int other = 0; other < output.rank(); ++other) {
      if (other != axis && table.shape[other] > 1) {
        nest.make_column(other);
      }
    }
    const int walker = nest.add_reduced_axis(table.shape[axis]);
    nest.make_indexed(walker);
    VectorBuilder& code = nest.code();
    Value index = nest.load(nest.aligned(indices));
    index = code.apply(Primitive::maximum, index, code.integer(0));
    index = code.apply(Primitive::minimum, index, code.bits(DataType::i32, table.shape[axis] - 1));
    const int input = nest.add_input(layout.walked(nest, table, walker));
    nest.finish(code.index_table(Primitive::pick, input, code.bits(table.type, 0), index));
  });
}

}  // namespace

void lower(LoweringContext& context, const Node& node, const Gather& gather) {
  if (context.weight_chooser(node.output) != nullptr) {
    return;
  }
  const auto axis = static_cast<int>(gather.axis);
  const Tensor& table = context.tensor(node.inputs[0]);
  const std::int64_t run_bytes = picked_run_bytes(context, node, axis);
  if (is_worth_fetching_rows(context, node, axis, run_bytes)) {
    fetch_rows(context, node, axis);
  } else if (run_bytes < kLeastRunBytes &&
             table.shape[axis] * size_of(table.type) <= kShortTableBytes) {
    look_up_in_registers(context, node, axis);
  } else {
    const bool joins_rows =
        run_bytes < kLeastRunBytes && is_worth_joining_rows(context, node, axis);
    pick_from_table(context, node, axis, joins_rows || run_bytes > size_of(table.type), joins_rows);
  }
}

}  // namespace vnpu::compiler
