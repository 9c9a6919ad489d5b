// Gather with the `gather` primitive, which needs its table whole in VTCM. A longer one is swept in
// pieces, of which each element keeps the one that holds its index.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/lowering/nest.hpp"
#include "compiler/lowering/operations.hpp"

namespace vnpu::compiler {
namespace {

/// Several copies fit in the smallest VTCM beside the other operands.
constexpr std::int64_t kPieceBytes = 1024;

DataType integer_like(DataType type) {
  const std::int64_t size = size_of(type);
  return size == 8 ? DataType::i64 : size == 4 ? DataType::i32 : DataType::i16;
}

/// Keeps `length` elements of `table` from `first` on, shifted by `terms`, in each tile.
int add_piece(Nest& nest, View table, int axis, std::vector<AxisTerm> terms, std::int64_t first,
              std::int64_t length) {
  const Dimension piece = table.dimension(axis, std::move(terms), first, length);
  table.shape[axis] = 1;
  Access access = nest.aligned(table);
  access.dimensions.push_back(piece);
  return nest.add_input(std::move(access));
}

/// The element at `index` if that is in one of the table's whole pieces. Its bits are summed with
/// zeros from the other pieces, which keeps them exact.
Value sweep_pieces(LoweringContext& context, Nest& nest, const View& table, int axis, Value index,
                   std::int64_t length) {
  VectorBuilder& code = nest.code();
  std::vector<std::int32_t> starts(table.shape[axis] / length);
  std::ranges::generate(starts, [&, next = -length]() mutable { return next += length; });
  const int walker = nest.add_reduced_axis(std::ssize(starts));
  const View list = context.constant(fmt::format("starts of {} x {}", starts.size(), length),
                                     DataType::i32, {std::ssize(starts)}, starts.data());
  const DataType bits = is_float(table.type) ? integer_like(table.type) : table.type;
  const DataType wide = size_of(bits) == 8 ? DataType::i64 : DataType::i32;
  const Value sum = code.sweep(Primitive::reduce_add, [&] {
    const Value start = nest.load(list.access({list.dimension(0, {{walker}})}));
    const Value offset = code.subtract(index, start);
    const int piece = add_piece(nest, table, axis, {{walker, length}}, 0, length);
    const Value element = code.gather(piece, table.type, offset, length);
    const Value value =
        code.convert(is_float(table.type) ? code.reinterpret(element, bits) : element, wide);
    const Value is_here =
        code.less(code.convert(offset, DataType::u32), code.bits(DataType::u32, length));
    return code.select(is_here, value, code.bits(wide, 0));
  });
  const Value narrow = code.convert(sum, bits);
  return is_float(table.type) ? code.reinterpret(narrow, table.type) : narrow;
}

}  // namespace

void lower(LoweringContext& context, const Node& node, const Gather& gather) {
  const auto axis = static_cast<int>(gather.axis);
  AxisOrder order = row_major(context.tensor(node.output).shape.size());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  View table = context.view_preferring(node.inputs[0], order);
  if (!is_contiguous_along(table, axis)) {
    table = rearranged(context, table, order);
  }
  const std::int64_t extent = table.shape[axis];
  const std::int64_t length = std::min(extent, kPieceBytes / size_of(table.type));

  Nest nest(context, context.place(node.output, order));
  VectorBuilder& code = nest.code();
  Value index = nest.load(nest.aligned(context.view_of(node.inputs[1])));
  const std::int64_t last_start = extent - length;
  if (last_start == 0) {
    nest.finish(
        code.gather(add_piece(nest, table, axis, {}, 0, length), table.type, index, length));
    return;
  }
  index = code.apply(Primitive::maximum, index, code.integer(0));
  const Value earlier = sweep_pieces(context, nest, table, axis, index, length);
  const Value offset = code.subtract(index, code.bits(DataType::i32, last_start));
  const Value last =
      code.gather(add_piece(nest, table, axis, {}, last_start, length), table.type, offset, length);
  nest.finish(code.select(code.less(offset, code.integer(0)), earlier, last));
}

}  // namespace vnpu::compiler
