#include "hw_models/vector/strip_memory.hpp"

#include <algorithm>
#include <cstring>

namespace vnpu::hw {
namespace {

/// Copies `count` elements, the i-th from `source + offset_of(i, element_bytes)`, to consecutive
/// places.
template <typename Offset>
void collect_elements(std::uint8_t* result, const std::uint8_t* source, std::int64_t count,
                      std::int64_t element_bytes, Offset offset_of) {
  const auto collect = [=]<std::size_t Bytes> {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) {
      std::memcpy(result + (i * Bytes), source + offset_of(i, std::int64_t{Bytes}), Bytes);
    }
  };
  switch (element_bytes) {
    case 1:
      return collect.template operator()<1>();
    case 2:
      return collect.template operator()<2>();
    case 4:
      return collect.template operator()<4>();
    default:
      return collect.template operator()<8>();
  }
}

std::int64_t clamped(std::int32_t index, std::int32_t last) {
  if (static_cast<std::uint32_t>(index) <= static_cast<std::uint32_t>(last)) [[likely]] {
    return index;
  }
  return index < 0 ? 0 : last;
}

}  // namespace

void load_strip(const StripStep& step, const StripCursor& cursor, const std::uint8_t* vtcm,
                const std::uint8_t* fallback, std::uint8_t* result) {
  const std::int64_t size = step.element_bytes;
  const std::int64_t stride = cursor.lane_step(step.function);
  const std::int64_t row_bytes = cursor.width() * size;
  for (int row = 0; row < cursor.rows(); ++row) {
    const NestInterval points = step.guards == 0 ? NestInterval{0, cursor.width()}
                                                 : cursor.guarded_points(step.guards, row);
    const std::int64_t count = points.end - points.begin;
    const std::int64_t start = row * row_bytes;
    if (count > 0) {
      const std::uint8_t* source =
          vtcm + (cursor.value(step.function, row) + (points.begin * stride));
      std::uint8_t* destination = result + start + (points.begin * size);
      if (stride == size) {
        std::memcpy(destination, source, count * size);
      } else if (stride == 0) {
        // The fill may run past the row's end, into what is written later.
        step.operation.kernel(destination, source, nullptr, nullptr, static_cast<int>(count));
      } else {
        collect_elements(destination, source, count, size,
                         [stride](std::int64_t i, std::int64_t /*bytes*/) { return i * stride; });
      }
    }
    if (count < cursor.width()) {
      const std::int64_t tail = points.end * size;
      std::memcpy(result + start, fallback + start, points.begin * size);
      std::memcpy(result + start + tail, fallback + start + tail, row_bytes - tail);
    }
  }
}

void store_strip(const StripStep& step, const StripCursor& cursor, const std::uint8_t* data,
                 PendingWrites& writes) {
  const std::int64_t size = step.element_bytes;
  const std::int64_t stride = cursor.lane_step(step.function);
  if (const auto row_step = step.guards == 0 ? cursor.row_step(step.function) : std::nullopt) {
    std::memcpy(writes.add({cursor.value(step.function, 0), size, cursor.width(), stride,
                            cursor.rows(), *row_step}),
                data, cursor.points() * size);
    return;
  }
  for (int row = 0; row < cursor.rows(); ++row) {
    const NestInterval points = cursor.guarded_points(step.guards, row);
    const std::int64_t count = points.end - points.begin;
    if (count > 0) {
      const std::int64_t address = cursor.value(step.function, row) + (points.begin * stride);
      std::memcpy(writes.add({address, size, count, stride}),
                  data + (((row * cursor.width()) + points.begin) * size), count * size);
    }
  }
}

void gather_strip(const StripStep& step, const StripCursor& cursor, const std::uint8_t* vtcm,
                  const std::uint8_t* indices, std::uint8_t* result) {
  const std::int64_t size = step.element_bytes;
  const std::int64_t stride = cursor.lane_step(step.function);
  const auto last = static_cast<std::int32_t>(step.table_length - 1);
  if (stride == 0 && cursor.row_step(step.function) == 0) {  // all points share the table
    const auto* all = reinterpret_cast<const std::int32_t*>(indices);
    collect_elements(
        result, vtcm + cursor.value(step.function, 0), cursor.points(), size,
        [=](std::int64_t i, std::int64_t bytes) { return clamped(all[i], last) * bytes; });
    return;
  }
  for (int row = 0; row < cursor.rows(); ++row) {
    const int start = row * cursor.width();
    const auto* row_indices = reinterpret_cast<const std::int32_t*>(indices) + start;
    collect_elements(result + (start * size), vtcm + cursor.value(step.function, row),
                     cursor.width(), size, [=](std::int64_t i, std::int64_t bytes) {
                       return (i * stride) + (clamped(row_indices[i], last) * bytes);
                     });
  }
}

void pick_strip(const StripStep& step, const StripCursor& cursor, const std::uint8_t* vtcm,
                const std::uint8_t* fallback, const std::uint8_t* indices, std::uint8_t* result) {
  const std::int64_t size = step.element_bytes;
  const std::int64_t stride = cursor.lane_step(step.function);
  for (int row = 0, point = 0; row < cursor.rows(); ++row) {
    const std::uint8_t* tables = vtcm + cursor.value(step.function, row);
    for (int lane = 0; lane < cursor.width(); ++lane, ++point) {
      const std::int64_t index = reinterpret_cast<const std::int32_t*>(indices)[point];
      std::memcpy(result + (point * size),
                  index >= 0 && index < step.table_length
                      ? tables + (lane * stride) + (index * step.table_stride)
                      : fallback + (point * size),
                  size);
    }
  }
}

void index_strip(const StripStep& step, const StripCursor& cursor, std::uint8_t* result) {
  auto* positions = reinterpret_cast<std::int64_t*>(result);
  const std::int64_t lane_step = cursor.lane_step(step.function);
  for (int row = 0; row < cursor.rows(); ++row) {
    const std::int64_t first = cursor.value(step.function, row);
    for (int lane = 0; lane < cursor.width(); ++lane) {
      *positions++ = first + (lane * lane_step);
    }
  }
}

void inside_strip(const StripStep& step, const StripCursor& cursor, std::uint8_t* result) {
  std::memset(result, 0, cursor.points());
  for (int row = 0; row < cursor.rows(); ++row) {
    const NestInterval points = cursor.guarded_points(step.guards, row);
    std::memset(result + (row * cursor.width()) + points.begin, 1, points.end - points.begin);
  }
}

}  // namespace vnpu::hw
