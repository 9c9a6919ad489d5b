#include "compiler/ir/graph/shape.hpp"

#include <algorithm>

#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {

std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    count = checked_multiply(count, extent, "a tensor");
  }
  return count;
}

std::int64_t byte_count(const Tensor& tensor) {
  return checked_multiply(element_count(tensor.shape), size_of(tensor.type), "a tensor");
}

std::int64_t long_axes(const Shape& shape) {
  return std::ranges::count_if(shape, [](std::int64_t extent) { return extent > 1; });
}

Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

Shape with_rank(const Shape& shape, std::size_t rank) {
  Shape result(rank > shape.size() ? rank - shape.size() : 0, 1);
  result.insert(result.end(), shape.begin(), shape.end());
  return result;
}

std::optional<Shape> broadcast_shapes(const Shape& left, const Shape& right) {
  Shape result = with_rank(left, right.size());
  const Shape other = with_rank(right, left.size());
  for (std::size_t axis = 0; axis < result.size(); ++axis) {
    if (result[axis] == 1) {
      result[axis] = other[axis];
    } else if (other[axis] != 1 && other[axis] != result[axis]) {
      return std::nullopt;
    }
  }
  return result;
}

Shape permuted(const Shape& shape, const Shape& permutation) {
  Shape result;
  for (const std::int64_t axis : permutation) {
    result.push_back(shape[axis]);
  }
  return result;
}

Shape position_of(std::int64_t index, const Shape& shape) {
  Shape position(shape.size());
  for (std::size_t axis = shape.size(); index > 0 && axis-- > 0;) {
    position[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return position;
}

std::string format_shape(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape) {
    text += (text.empty() ? "" : "x") + std::to_string(extent);
  }
  return text.empty() ? "scalar" : text;
}

}  // namespace vnpu::compiler
