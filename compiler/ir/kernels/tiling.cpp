#include "compiler/ir/kernels/tiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <tuple>

#include "spec/commands/vector_dataflow.hpp"
#include "spec/commands/vector_program.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

using Tile = std::vector<std::int64_t>;

constexpr std::int64_t kCarryElementBytes = 8;  // the widest sum

OperandTiling tile_operand(const Kernel& kernel, const Access& access, bool staged,
                           const Tiling& tiling) {
  OperandTiling operand{.staged = staged};
  operand.strides_bytes.resize(access.dimensions.size());
  std::int64_t box_bytes = size_of(access.type);
  for (const int index : fastest_first(access)) {
    const Dimension& dimension = access.dimensions[index];
    operand.strides_bytes[index] = staged ? box_bytes : dimension.stride_bytes;
    box_bytes *= box_extent(dimension, tiling.tile);
  }
  std::int64_t iterations = 1;
  for (std::size_t loop = 0; loop < tiling.loops.size(); ++loop) {
    const int axis = tiling.loops[loop];
    iterations *= ceil_div(kernel.axes[axis].extent, tiling.tile[axis]);
    if (moves_along(access, axis)) {
      operand.level = static_cast<int>(loop) + 1;
      operand.transfers = iterations;
    }
  }
  if (staged) {
    operand.slot_bytes = round_up(box_bytes, kVectorBytes);
    operand.slots = std::min<std::int64_t>(operand.transfers, 2);
  }
  return operand;
}

}  // namespace

Tiling make_tiling(const Kernel& kernel, const std::vector<bool>& staged, const Tile& tile,
                   const RoleOrder& order) {
  Tiling tiling{.tile = tile};
  std::int64_t outputs = 1;
  for (const AxisRole role : order) {
    for (int axis = 0; axis < std::ssize(tile); ++axis) {
      if (kernel.axes[axis].role != role) {
        continue;
      }
      outputs *= role == AxisRole::reduced ? 1 : tile[axis];
      if (tile[axis] < kernel.axes[axis].extent) {
        tiling.loops.push_back(axis);
        tiling.tiles *= ceil_div(kernel.axes[axis].extent, tile[axis]);
        tiling.splits_reduction |= role == AxisRole::reduced;
      }
    }
  }
  tiling.operands.reserve(kernel.access_count());
  for (int access = 0; access < kernel.access_count(); ++access) {
    tiling.operands.push_back(tile_operand(kernel, kernel.access(access), staged[access], tiling));
  }
  if (tiling.splits_reduction && std::holds_alternative<VectorWork>(kernel.work) &&
      indexed_axis(kernel) < 0) {
    tiling.carry_bytes = round_up(outputs * kCarryElementBytes, kVectorBytes);
  }
  return tiling;
}

Tile whole_tile(const Kernel& kernel) {
  Tile tile(kernel.axes.size());
  std::ranges::transform(kernel.axes, tile.begin(),
                         [](const Axis& axis) { return axis.is_stepped ? 1 : axis.extent; });
  return tile;
}

std::int64_t Tiling::staging_bytes() const {
  std::int64_t bytes = carry_bytes;
  for (const OperandTiling& operand : operands) {
    bytes += operand.ring_bytes();
  }
  return bytes;
}

Tiling untiled(const Kernel& kernel) {
  return make_tiling(kernel, std::vector(kernel.access_count(), false), whole_tile(kernel),
                     kLoopOrders[0]);
}

std::int64_t box_extent(const Dimension& dimension, const Tile& tile) {
  std::int64_t extent = dimension.span;
  for (const auto [axis, step] : dimension.terms) {
    extent += std::abs(step) * (tile[axis] - 1);
  }
  return std::min(extent, dimension.extent);
}

std::int64_t stride_along(const Access& access, const OperandTiling& operand, int axis) {
  std::int64_t stride = 0;
  for (std::size_t i = 0; i < access.dimensions.size(); ++i) {
    stride += step_along(access.dimensions[i], axis) * operand.strides_bytes[i];
  }
  return stride;
}

std::vector<int> hardware_axes(const Kernel& kernel, int lane_axis) {
  std::vector<int> placed(kernel.axes.size());
  int outer = 0;
  int inner = kOuterAxes;
  const auto place = [&](int axis) {
    if (kernel.axes[axis].is_indexed) {
      placed[axis] = kTableAxis;
      return;
    }
    int& next = kernel.axes[axis].is_reduced() ? inner : outer;
    placed[axis] = kernel.axes[axis].is_stepped ? kNoHardwareAxis : next++;
  };
  if (lane_axis >= 0) {
    place(lane_axis);
  }
  for (int axis = static_cast<int>(placed.size()) - 1; axis >= 0; --axis) {
    if (axis != lane_axis) {
      place(axis);
    }
  }
  return placed;
}

std::vector<int> fastest_first(const Access& access) {
  std::vector<int> order(access.dimensions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int index) {
    const bool is_chosen = index < access.choice.dimensions;
    return std::tuple(is_chosen, access.dimensions[index].stride_bytes, -index);
  });
  return order;
}

}  // namespace vnpu::compiler
