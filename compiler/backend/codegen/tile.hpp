// The current tile, in terms of the sequencer's registers.
#pragma once

#include <vector>

#include "compiler/backend/codegen/stream_builder.hpp"
#include "compiler/ir/kernels/kernel.hpp"
#include "spec/commands/send.hpp"

namespace vnpu::compiler {

/// The positions of one axis in the tile.
struct TileRange {
  Operand start;
  Operand count;
};

/// The indices of one dimension that the tile uses, without padding.
struct BoxSide {
  Operand first;
  Operand count;
  Operand origin;  // the index at the tile's first position, counted from `first`
};

/// The part of an access that the tile uses, and where its first element is in VTCM.
struct Box {
  std::vector<BoxSide> sides;
  Operand address;
};

struct TileState {
  std::vector<TileRange> ranges;  // by axis
  std::vector<Box> boxes;         // by access
  Operand resumes = 0;            // 1 if earlier tiles hold a part of the same sums
  Operand continues = 0;          // 1 if later ones do
  Operand number = 0;             // of the tile, in the whole kernel
};

/// Tile number `index` of an axis that has `extent` positions, in tiles of `size`.
TileRange tile_range(StreamBuilder& stream, Operand index, std::int64_t size, std::int64_t extent);

std::vector<BoxSide> box_sides(StreamBuilder& stream, const Access& access,
                               const std::vector<Axis>& axes, const std::vector<TileRange>& ranges);

/// Of the box's first element from the start of its buffer, in bytes.
Operand offset_in_buffer(StreamBuilder& stream, const Access& access,
                         const std::vector<BoxSide>& sides);

/// Moves a box between its slot and its place in device memory, `device_address`. `copy` has the
/// channel and the direction. With `cores`, it is the slot on each of them that is written.
void emit_transfer(StreamBuilder& stream, const Access& access, const Box& box,
                   const std::vector<std::int64_t>& slot_strides_bytes, Operand device_address,
                   command::DmaCopyOf<Operand> copy, CoreSet cores = 0);

}  // namespace vnpu::compiler
