// com.microsoft.GatherBlockQuantized: an embedding table in blocks. Only the gathered rows are
// unpacked and dequantised.

#include <fmt/core.h>

#include "compiler/frontend/onnx/operator.hpp"
#include "compiler/frontend/onnx/operators/block_quantisation.hpp"
#include "compiler/frontend/onnx/operators/indexing.hpp"
#include "compiler/ir/graph/edit.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/quantisation.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// The fields of `bits` bits in each byte, the lowest first, along the last axis.
TensorId unpack_fields(GraphBuilder& build, TensorId bytes, std::int64_t bits) {
  Shape shifts;
  for (std::int64_t shift = 0; shift < 8; shift += bits) {
    shifts.push_back(shift);
  }
  Shape shape = build.shape(bytes);
  shape.push_back(1);
  const TensorId fields =
      build.map({build.reshape(bytes, shape),
                 build.add(constant_from_integers(DataType::u8, {std::ssize(shifts)}, shifts))},
                [&](const Formulas& in) {
                  return compute(Function::bit_and, compute(Function::shift_right, in[0], in[1]),
                                 in[0].constant((1 << bits) - 1));
                });
  shape.pop_back();
  shape.back() *= std::ssize(shifts);
  return build.reshape(fields, shape);
}

void import_quantised_table(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const DataType stored = build.type(node.input(0));
  const DataType real = build.type(node.float_input(2));
  const std::int64_t rank = build.rank(node.input(0));
  const std::int64_t rows_axis = normalise_axis(node.integer("gather_axis", 0), rank);
  const std::int64_t block_axis = normalise_axis(node.integer("quantize_axis", 1), rank);
  const std::int64_t bits = node.integer("bits", 4);
  const bool is_plain = build.is_4_bit(node.input(0));
  const bool is_packed = !is_plain && bits < 8;
  require_valid(is_plain || stored == DataType::u8, "its data must be INT4, UINT4 or UINT8");
  node.require_support(bits == 2 || bits == 4 || bits == 8, fmt::format("bits={}", bits));
  node.require_support(rows_axis < block_axis && !(is_packed && block_axis != rank - 1),
                       fmt::format("quantize_axis={}", block_axis));
  const auto rows_of = [&](std::size_t index, bool has_fields) {
    require_valid(build.rank(node.input(index)) == rank,
                  fmt::format("input {} must have the data's {} axes", index, rank));
    const TensorId rows = gather_slices(build, node.input(index), node.input(1), rows_axis);
    return has_fields ? unpack_fields(build, rows, bits) : rows;
  };

  const TensorId scales = rows_of(2, false);
  const std::int64_t axis = block_axis + build.rank(node.input(1)) - 1;
  TensorId zeros = build.scalar(stored, is_plain ? 0 : 1 << (bits - 1));
  if (node.has_input(3)) {
    build.require_same_type(node.input(0), node.input(3));
    zeros = build.slice(rows_of(3, is_packed), axis, 0, build.shape(scales)[axis]);
  }
  node.give(map_in_blocks(build, dequantise_expression(stored, real, real),
                          {rows_of(0, is_packed), scales, zeros}, axis,
                          node.integer("block_size", 128)));
}

}  // namespace

OnnxOperators quantised_table_operators() {
  return {{"com.microsoft.GatherBlockQuantized", 3, 4, "bits block_size gather_axis quantize_axis",
           "Integers, in blocks along an axis after the gathered one. INT4 and UINT4 are held in 8 "
           "bits.",
           import_quantised_table}};
}

}  // namespace vnpu::compiler
