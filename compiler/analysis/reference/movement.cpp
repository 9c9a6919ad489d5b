#include <algorithm>
#include <cstring>
#include <utility>

#include "compiler/analysis/reference/operations.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler::reference {
namespace {

template <typename Element>
void gather_elements(const std::uint8_t* source, const Shape& shape, const Shape& strides,
                     std::uint8_t* destination) {
  constexpr std::int64_t kSize = sizeof(Element);
  const std::int64_t length = shape.empty() ? 1 : shape.back();
  const std::int64_t stride = shape.empty() ? 0 : strides.back();
  const Shape rows(shape.begin(), shape.end() - (shape.empty() ? 0 : 1));
  const Shape row_strides(strides.begin(), strides.begin() + std::ssize(rows));
  for_each_offset(rows, row_strides, [&](std::int64_t offset) {
    const std::uint8_t* from = source + (offset * kSize);
    std::uint8_t* to = std::exchange(destination, destination + (length * kSize));
    if (stride == 1) {
      std::memcpy(to, from, length * kSize);
    } else if (stride == 0) {
      Element element;
      std::memcpy(&element, from, kSize);
      for (std::int64_t index = 0, end = length; index < end; ++index) {
        std::memcpy(to + (index * kSize), &element, kSize);
      }
    } else {
      for (std::int64_t index = 0, end = length, step = stride; index < end; ++index) {
        std::memcpy(to + (index * kSize), from + (index * step * kSize), kSize);
      }
    }
  });
}

/// The elements at `first` plus position x stride, for each position of `shape`.
Bytes gather(const Tensor& input, std::int64_t first, const Shape& shape, const Shape& strides) {
  const std::int64_t size = size_of(input.type);
  Bytes result(element_count(shape) * size);
  const auto copy = size == 1   ? gather_elements<std::uint8_t>
                    : size == 2 ? gather_elements<std::uint16_t>
                    : size == 4 ? gather_elements<std::uint32_t>
                                : gather_elements<std::uint64_t>;
  copy(input.data->data() + (first * size), shape, strides, result.data());
  return result;
}

/// The output positions [begin, end) on one axis of a Slice that lie inside its input.
std::pair<std::int64_t, std::int64_t> inside_range(std::int64_t start, std::int64_t step,
                                                   std::int64_t input, std::int64_t output) {
  if (step < 0) {
    start = input - 1 - start;
    step = -step;
  }
  return {std::max<std::int64_t>(ceil_div(-start, step), 0),
          std::min(ceil_div(input - start, step), output)};
}

}  // namespace

Shape offsets_of(const Shape& shape, const Shape& strides) {
  Shape offsets;
  for_each_offset(shape, strides, [&](std::int64_t offset) { offsets.push_back(offset); });
  return offsets;
}

Shape broadcast_strides(const Shape& shape, const Shape& full) {
  const Shape aligned = with_rank(shape, full.size());
  Shape strides = dense_strides(aligned);
  for (std::size_t axis = 0; axis < full.size(); ++axis) {
    strides[axis] = aligned[axis] == 1 ? 0 : strides[axis];
  }
  return strides;
}

Tensor broadcast(const Tensor& input, const Shape& shape) {
  Shape merged;  // axes that the input does not tell apart are joined, which makes rows long
  Shape strides;
  const Shape all_strides = broadcast_strides(input.shape, shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!merged.empty() && strides.back() == all_strides[axis] * shape[axis]) {
      merged.back() *= shape[axis];
      strides.back() = all_strides[axis];
    } else {
      merged.push_back(shape[axis]);
      strides.push_back(all_strides[axis]);
    }
  }
  return make_constant(input.type, shape, gather(input, 0, merged, strides));
}

Bytes run(const Reshape& /*reshape*/, const Inputs& inputs, const Tensor& /*output*/) {
  return *inputs[0].data;
}

Bytes run(const Transpose& transpose, const Inputs& inputs, const Tensor& output) {
  return gather(inputs[0], 0, output.shape,
                permuted(dense_strides(inputs[0].shape), transpose.permutation));
}

Bytes run(const Slice& slice, const Inputs& inputs, const Tensor& output) {
  const std::int64_t size = size_of(output.type);
  const Shape output_strides = dense_strides(output.shape);
  Shape strides = dense_strides(inputs[0].shape);
  Shape inside;
  std::int64_t source = 0;
  std::int64_t destination = 0;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    const auto [begin, end] = inside_range(slice.start[axis], slice.step[axis],
                                           inputs[0].shape[axis], output.shape[axis]);
    inside.push_back(std::max<std::int64_t>(end - begin, 0));
    source += (slice.start[axis] + (begin * slice.step[axis])) * strides[axis];
    destination += begin * output_strides[axis];
    strides[axis] *= slice.step[axis];
  }
  Bytes result =
      *broadcast(constant_from_integers(output.type, {}, {slice.fill}), output.shape).data;
  if (element_count(inside) > 0) {
    const Bytes elements = gather(inputs[0], source, inside, strides);
    const std::uint8_t* next = elements.data();
    for_each_offset(inside, output_strides, [&](std::int64_t offset) {
      std::memcpy(&result[(destination + offset) * size], next, size);
      next += size;
    });
  }
  return result;
}

Bytes run(const Concat& concat, const Inputs& inputs, const Tensor& output) {
  const std::int64_t rows =
      element_count({output.shape.begin(), output.shape.begin() + concat.axis});
  Bytes result;
  result.reserve(byte_count(output));
  for (std::int64_t row = 0; row < rows; ++row) {
    for (const Tensor& input : inputs) {
      const std::int64_t length = std::ssize(*input.data) / rows;
      const auto first = input.data->begin() + (row * length);
      result.insert(result.end(), first, first + length);
    }
  }
  return result;
}

Bytes run(const Gather& selection, const Inputs& inputs, const Tensor& output) {
  const Tensor& table = inputs[0];
  const std::int64_t size = size_of(output.type);
  const Shape indices = integers_of(broadcast(inputs[1], output.shape));
  Shape strides = broadcast_strides(table.shape, output.shape);
  const std::int64_t stride = std::exchange(strides[selection.axis], 0);
  const std::int64_t last = table.shape[selection.axis] - 1;
  Bytes result(byte_count(output));
  std::int64_t next = 0;
  for_each_offset(output.shape, strides, [&](std::int64_t offset) {
    offset += std::clamp<std::int64_t>(indices[next], 0, last) * stride;
    std::memcpy(&result[next++ * size], &(*table.data)[offset * size], size);
  });
  return result;
}

}  // namespace vnpu::compiler::reference
