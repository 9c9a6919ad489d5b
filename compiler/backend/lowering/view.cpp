#include "compiler/backend/lowering/view.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace vnpu::compiler {

Dimension View::dimension(int axis, std::vector<AxisTerm> terms, std::int64_t origin,
                          std::int64_t span) const {
  return {.extent = shape[axis],
          .stride_bytes = strides_bytes[axis],
          .terms = std::move(terms),
          .origin = origin,
          .span = span};
}

Access View::access(std::vector<Dimension> dimensions) const {
  return {buffer, offset_bytes, type, std::move(dimensions)};
}

AxisOrder row_major(std::size_t rank) {
  AxisOrder order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

AxisOrder channel_last(std::size_t rank) {
  AxisOrder order = row_major(rank);
  if (rank > 2) {
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  }
  return order;
}

AxisOrder order_of(const View& view) {
  AxisOrder order = row_major(view.shape.size());
  std::ranges::sort(order, std::greater{}, [&](std::int64_t axis) {
    return std::tuple(view.strides_bytes[axis], view.shape[axis], -axis);
  });
  return order;
}

View dense_view(BufferId buffer, DataType type, const Shape& shape, const AxisOrder& order) {
  View view{.buffer = buffer, .type = type, .shape = shape};
  view.strides_bytes.resize(shape.size());
  std::int64_t stride = size_of(type);
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    view.strides_bytes[*axis] = stride;
    stride *= shape[*axis];
  }
  return view;
}

bool is_contiguous_along(const View& view, std::int64_t axis) {
  return view.shape[axis] == 1 || view.strides_bytes[axis] == size_of(view.type);
}

bool has_distinct_elements(const View& view) {
  const AxisOrder order = order_of(view);
  std::int64_t reach = size_of(view.type);
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    if (view.shape[*axis] > 1 && view.strides_bytes[*axis] < reach) {
      return false;
    }
    reach += (view.shape[*axis] - 1) * view.strides_bytes[*axis];
  }
  return true;
}

bool are_same_place(const View& one, const View& other) {
  View like_other = one;
  for (int axis = 0; axis < one.rank() && one.shape == other.shape; ++axis) {
    if (one.shape[axis] == 1) {
      like_other.strides_bytes[axis] = other.strides_bytes[axis];
    }
  }
  return like_other == other;
}

View transposed(const View& view, const AxisOrder& permutation) {
  View result = view;
  for (int axis = 0; axis < view.rank(); ++axis) {
    result.shape[axis] = view.shape[permutation[axis]];
    result.strides_bytes[axis] = view.strides_bytes[permutation[axis]];
  }
  return result;
}

View cropped(const View& view, const std::vector<std::int64_t>& start, const Shape& shape) {
  View result = view;
  result.shape = shape;
  result.offset_bytes =
      std::inner_product(start.begin(), start.end(), view.strides_bytes.begin(), view.offset_bytes);
  return result;
}

std::optional<View> reshaped(const View& view, const Shape& shape) {
  View result = view;
  result.shape = shape;
  result.strides_bytes.resize(shape.size());
  // From the last axis on, new axes are cut from a run of `left` elements, `stride` bytes apart.
  std::int64_t stride = size_of(view.type);
  std::int64_t left = 1;
  int old_axis = view.rank();
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    while (left % shape[axis] != 0) {
      --old_axis;
      if (view.shape[old_axis] == 1) {
        continue;
      }
      if (left == 1) {
        stride = view.strides_bytes[old_axis];
      } else if (view.strides_bytes[old_axis] != stride * left) {
        return std::nullopt;
      }
      left *= view.shape[old_axis];
    }
    result.strides_bytes[axis] = stride;
    stride *= shape[axis];
    left /= shape[axis];
  }
  return result;
}

}  // namespace vnpu::compiler
