#pragma once

#include <cstdint>
#include <vector>

#include "compiler/ir/graph/graph.hpp"

// The reference interpreter's implementation: one function for each operation.

namespace vnpu::compiler::reference {

using Inputs = std::vector<Tensor>;

Bytes run(const Convolution& convolution, const Inputs& inputs, const Tensor& output);
Bytes run(const MatrixProduct& product, const Inputs& inputs, const Tensor& output);
Bytes run(const Map& map, const Inputs& inputs, const Tensor& output);
Bytes run(const Pool& pool, const Inputs& inputs, const Tensor& output);
Bytes run(const Reduce& reduce, const Inputs& inputs, const Tensor& output);
Bytes run(const Softmax& softmax, const Inputs& inputs, const Tensor& output);
Bytes run(const Reshape& reshape, const Inputs& inputs, const Tensor& output);
Bytes run(const Transpose& transpose, const Inputs& inputs, const Tensor& output);
Bytes run(const Slice& slice, const Inputs& inputs, const Tensor& output);
Bytes run(const Concat& concat, const Inputs& inputs, const Tensor& output);
Bytes run(const Gather& selection, const Inputs& inputs, const Tensor& output);
Bytes run(const Attention& attention, const Inputs& inputs, const Tensor& output);
Bytes run(const Append& append, const Inputs& inputs, const Tensor& output);
Bytes run(const Scatter& scatter, const Inputs& inputs, const Tensor& output);
Bytes run(const Greatest& greatest, const Inputs& inputs, const Tensor& output);
Bytes run(const Recurrent& recurrent, const Inputs& inputs, const Tensor& output);

/// Applies an expression of one input to each element of `input`.
Tensor mapped(const Expression& expression, const Tensor& input);

/// The elements of `input`, repeated as NumPy would to fill `shape`.
Tensor broadcast(const Tensor& input, const Shape& shape);

/// Strides of `shape` within `full`, in elements: 0 along the axes where it is repeated.
Shape broadcast_strides(const Shape& shape, const Shape& full);

/// Calls `visit` with the sum of position x stride at each position of `shape`, in row-major order.
template <typename Visit>
void for_each_offset(const Shape& shape, const Shape& strides, Visit visit) {
  if (shape.empty()) {
    visit(std::int64_t{0});
    return;
  }
  const std::int64_t length = shape.back();
  const std::int64_t stride = strides.back();
  Shape position(shape.size());
  for (std::int64_t row = 0;;) {
    for (std::int64_t index = 0; index < length; ++index) {
      visit(row + (index * stride));
    }
    std::size_t axis = shape.size() - 1;
    for (; axis > 0 && ++position[axis - 1] == shape[axis - 1]; --axis) {
      row -= (shape[axis - 1] - 1) * strides[axis - 1];
      position[axis - 1] = 0;
    }
    if (axis == 0) {
      return;
    }
    row += strides[axis - 1];
  }
}

/// The offsets that for_each_offset visits.
Shape offsets_of(const Shape& shape, const Shape& strides);

}  // namespace vnpu::compiler::reference
