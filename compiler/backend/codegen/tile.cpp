#include "compiler/backend/codegen/tile.hpp"

#include <span>

#include "compiler/ir/kernels/tiling.hpp"

namespace vnpu::compiler {
namespace {

BoxSide box_side(StreamBuilder& stream, const Dimension& dimension, const std::vector<Axis>& axes,
                 const std::vector<TileRange>& ranges) {
  Operand origin = dimension.origin;
  Operand below = 0;  // how far the box reaches to either side of its origin
  Operand above = dimension.span;
  for (const auto [axis, step] : dimension.terms) {
    origin = stream.add(origin, stream.multiply(ranges[axis].start, step));
    Operand& reach = step < 0 ? below : above;
    const Operand steps = stream.subtract(ranges[axis].count, 1);
    reach = stream.add(reach, stream.multiply(steps, std::abs(step)));
  }
  const Operand lowest = stream.subtract(origin, below);
  if (!has_padding(dimension, axes)) {
    return {lowest, stream.add(below, above), below};
  }
  const Operand first = stream.minimum(stream.maximum(lowest, 0), dimension.extent - 1);
  const Operand end = stream.minimum(stream.add(origin, above), dimension.extent);
  const Operand inside = stream.subtract(end, stream.maximum(lowest, 0));
  return {first, stream.maximum(inside, 0), stream.subtract(origin, first)};
}

/// One level of a strided transfer.
struct Repeat {
  Operand count;
  std::int64_t device_stride = 0;
  std::int64_t slot_stride = 0;
};

/// The first level is contiguous bytes. Levels that continue one another on both sides are joined.
std::vector<Repeat> repeats_of(StreamBuilder& stream, const Access& access, const Box& box,
                               const std::vector<std::int64_t>& slot_strides_bytes) {
  std::vector<Repeat> repeats{{size_of(access.type), 1, 1}};
  for (const int index : fastest_first(access)) {
    const Repeat next{box.sides[index].count, access.dimensions[index].stride_bytes,
                      slot_strides_bytes[index]};
    if (next.count == Operand(1)) {
      continue;
    }
    Repeat& last = repeats.back();
    const std::int64_t length = last.count.constant;
    if (last.count.scalar_register == 0 && next.device_stride == length * last.device_stride &&
        next.slot_stride == length * last.slot_stride) {
      last.count = stream.multiply(next.count, length);
    } else {
      repeats.push_back(next);
    }
  }
  return repeats;
}

constexpr std::size_t kDmaLevels = 3;

/// `copy` is written from the device to the slot. Levels beyond the DMA's become sequencer loops.
void emit_repeats(StreamBuilder& stream, std::span<const Repeat> repeats,
                  command::DmaCopyOf<Operand> copy, CoreSet cores) {
  if (repeats.size() > kDmaLevels) {
    stream.loop(repeats.back().count, [&](Operand index) {
      auto part = copy;
      part.source = stream.add(copy.source, stream.multiply(index, repeats.back().device_stride));
      part.destination =
          stream.add(copy.destination, stream.multiply(index, repeats.back().slot_stride));
      emit_repeats(stream, repeats.first(repeats.size() - 1), part, cores);
    });
    return;
  }
  copy.bytes = repeats[0].count;
  copy.rows = repeats[1].count;
  copy.planes = repeats[2].count;
  copy.source_row_stride = repeats[1].device_stride;
  copy.source_plane_stride = repeats[2].device_stride;
  copy.destination_row_stride = repeats[1].slot_stride;
  copy.destination_plane_stride = repeats[2].slot_stride;
  if (copy.destination_space == Space::device) {
    std::swap(copy.source, copy.destination);
    std::swap(copy.source_row_stride, copy.destination_row_stride);
    std::swap(copy.source_plane_stride, copy.destination_plane_stride);
  }
  if (cores != 0) {
    stream.emit(send_of(copy, cores));
  } else {
    stream.emit(copy);
  }
}

}  // namespace

TileRange tile_range(StreamBuilder& stream, Operand index, std::int64_t size, std::int64_t extent) {
  const Operand start = stream.multiply(index, size);
  return {start, extent % size == 0 ? size : stream.minimum(stream.subtract(extent, start), size)};
}

std::vector<BoxSide> box_sides(StreamBuilder& stream, const Access& access,
                               const std::vector<Axis>& axes,
                               const std::vector<TileRange>& ranges) {
  std::vector<BoxSide> sides;
  sides.reserve(access.dimensions.size());
  for (const Dimension& dimension : access.dimensions) {
    sides.push_back(box_side(stream, dimension, axes, ranges));
  }
  return sides;
}

Operand offset_in_buffer(StreamBuilder& stream, const Access& access,
                         const std::vector<BoxSide>& sides) {
  Operand offset =
      stream.add(access.offset_bytes, stream.multiply(stream.step(), access.bytes_per_step));
  if (access.bytes_per_length != 0) {
    offset = stream.add(offset, stream.multiply(stream.length(), access.bytes_per_length));
  }
  for (std::size_t i = 0; i < sides.size(); ++i) {
    offset = stream.add(offset, stream.multiply(sides[i].first, access.dimensions[i].stride_bytes));
  }
  return offset;
}

void emit_transfer(StreamBuilder& stream, const Access& access, const Box& box,
                   const std::vector<std::int64_t>& slot_strides_bytes, Operand device_address,
                   command::DmaCopyOf<Operand> copy, CoreSet cores) {
  std::vector<Repeat> repeats = repeats_of(stream, access, box, slot_strides_bytes);
  repeats.resize(std::max(repeats.size(), kDmaLevels), {1});
  copy.source = device_address;
  copy.destination = box.address;
  emit_repeats(stream, repeats, copy, cores);
}

}  // namespace vnpu::compiler
