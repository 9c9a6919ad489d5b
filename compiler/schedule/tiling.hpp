#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/lowering/kernel.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

class PriceList;

/// How the engines reach one access of a kernel. A resident buffer is used where it lies in VTCM.
/// Of a staged one, the box that a tile needs passes through a ring of slots.
struct OperandTiling {
  bool staged = false;
  std::vector<std::int64_t> strides_bytes;  // in VTCM, by dimension
  int level = 0;  // loops around its transfer: all up to the last one that moves the box
  std::int64_t transfers = 1;  // in the whole kernel
  std::int64_t slot_bytes = 0;
  std::int64_t slots = 0;

  [[nodiscard]] std::int64_t ring_bytes() const { return slots * slot_bytes; }
};

/// How a tile of a vector kernel is spread over lanes and units. An axis is -1 if there is none.
struct VectorMapping {
  int lane_axis = -1;
  int split_axis = -1;
  std::int64_t share = 1;  // positions of the split axis for each unit
  std::int64_t units = 1;
};

struct Tiling {
  std::vector<std::int64_t> tile;  // by axis
  std::vector<int> loops;          // the axes that have several tiles, outermost first
  std::int64_t tiles = 1;
  std::vector<OperandTiling> operands;  // by access
  bool splits_reduction = false;
  std::int64_t carry_bytes = 0;  // holds a vector kernel's partial results between tiles
  VectorMapping mapping;
  double cycles = 0;  // of the whole kernel, as the search priced it

  [[nodiscard]] std::int64_t staging_bytes() const;
};

/// The quickest tiling found whose rings fit `budget_bytes`. `staged` is by access. Without
/// `search` it is the first that fits.
std::optional<Tiling> choose_tiling(const Kernel& kernel, const std::vector<bool>& staged,
                                    std::int64_t budget_bytes, const PriceList& prices,
                                    bool search = true);

/// One tile, with every operand resident.
Tiling untiled(const Kernel& kernel);

/// The VTCM that the kernel needs if nothing is resident and its tiles are the smallest.
std::int64_t least_staging_bytes(const Kernel& kernel);

/// Gives the rings of constants more slots, within the budget, so that more is fetched ahead.
void deepen_rings(const std::vector<bool>& constant, std::int64_t budget_bytes, Tiling& tiling);

/// The most indices of a dimension that one tile uses.
std::int64_t box_extent(const Dimension& dimension, const std::vector<std::int64_t>& tile);

/// The extent of each axis.
std::vector<std::int64_t> whole_tile(const Kernel& kernel);

/// In VTCM, between neighbouring positions of an axis.
std::int64_t stride_along(const Access& access, const OperandTiling& operand, int axis);

inline constexpr int kNoHardwareAxis = -1;

/// The vector unit's axis for each of the kernel's, while it has one: the lanes' first, then the
/// fastest onwards.
std::vector<int> hardware_axes(const Kernel& kernel, int lane_axis);

/// An access's dimensions from the smallest stride to the largest, and last those of its choice.
std::vector<int> fastest_first(const Access& access);

}  // namespace vnpu::compiler
