#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "compiler/ir/graph/graph.hpp"

// Helpers for shapes, strides and broadcasting.

namespace vnpu::compiler {

/// Throws InputError on overflow.
std::int64_t element_count(const Shape& shape);
std::int64_t byte_count(const Tensor& tensor);

/// How many of its extents exceed 1.
std::int64_t long_axes(const Shape& shape);

/// The strides of a dense row-major tensor, in elements.
Shape dense_strides(const Shape& shape);

/// `shape` with leading axes of extent 1 up to `rank`.
Shape with_rank(const Shape& shape, std::size_t rank);

/// As in NumPy; nothing if the shapes do not agree.
std::optional<Shape> broadcast_shapes(const Shape& left, const Shape& right);

Shape permuted(const Shape& shape, const Shape& permutation);

/// The position on each axis of element number `index`.
Shape position_of(std::int64_t index, const Shape& shape);

/// "1x3x224x224", or "scalar".
std::string format_shape(const Shape& shape);

}  // namespace vnpu::compiler
