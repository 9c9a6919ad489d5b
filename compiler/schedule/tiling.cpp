#include "compiler/schedule/tiling.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
#include <numeric>
#include <tuple>

#include "compiler/schedule/attention_tiling.hpp"
#include "compiler/schedule/cost.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

using Tile = std::vector<std::int64_t>;
using RoleOrder = std::array<AxisRole, 3>;

constexpr double kInfeasible = std::numeric_limits<double>::infinity();
constexpr std::int64_t kCarryElementBytes = 8;  // the widest sum

/// Cost falls and then rises as tiles shrink, with ripples where blocks fill unevenly. A search
/// gives up after this many steps that are no better.
constexpr int kPatience = 3;

/// Reduced axes are always innermost, so that partial sums need not leave the chip.
constexpr std::array<RoleOrder, 2> kLoopOrders{
    {{AxisRole::column, AxisRole::position, AxisRole::reduced},
     {AxisRole::position, AxisRole::column, AxisRole::reduced}}};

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
    if (std::ranges::any_of(access.dimensions,
                            [&](const Dimension& moved) { return step_along(moved, axis) != 0; })) {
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
  for (int access = 0; access < kernel.access_count(); ++access) {
    tiling.operands.push_back(tile_operand(kernel, kernel.access(access), staged[access], tiling));
  }
  if (tiling.splits_reduction && std::holds_alternative<VectorWork>(kernel.work)) {
    tiling.carry_bytes = round_up(outputs * kCarryElementBytes, kVectorBytes);
  }
  return tiling;
}

/// The next smaller tile worth trying: about two thirds, cut evenly and into whole granules.
std::int64_t smaller_tile(const Axis& axis, std::int64_t tile) {
  if (axis.granule > 1 && tile <= axis.granule) {
    return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(tile - 1)));
  }
  const std::int64_t granules = ceil_div(axis.extent, axis.granule);
  const std::int64_t current = ceil_div(tile, axis.granule);
  const std::int64_t tiles = ceil_div(granules, current);
  const std::int64_t even = ceil_div(granules, std::max(tiles + 1, tiles * 3 / 2));
  return std::min(even, current - 1) * axis.granule;
}

/// Searches role by role. Within a role it shrinks one axis down to 1 before the next.
class TileSearch {
 public:
  TileSearch(const Kernel& kernel, const std::vector<bool>& staged, std::int64_t budget_bytes,
             const PriceList& prices, int patience)
      : kernel_(kernel),
        staged_(staged),
        budget_bytes_(budget_bytes),
        patience_(patience),
        prices_(kernel, prices) {}

  std::optional<Tiling> run() && {
    // With nothing to move, tiles only add commands.
    if (std::ranges::count(staged_, true) == 0 && price(whole_tile(kernel_)) < kInfeasible) {
      return std::move(best_);
    }
    shrinking_.resize(kernel_.axes.size());
    std::iota(shrinking_.begin(), shrinking_.end(), 0);
    search();
    if (patience_ > 0 && follow_largest_staged()) {
      search();
    }
    return std::move(best_);
  }

 private:
  void search() {
    descend(AxisRole::reduced, whole_tile(kernel_), [&](const Tile& reduced) {
      return descend(AxisRole::column, reduced, [&](const Tile& columns) {
        return descend(AxisRole::position, columns, [&](const Tile& tile) { return price(tile); });
      });
    });
  }

  /// A kernel that transposes should cut what it stages where that is slowest in memory, to keep
  /// its runs long. Returns whether that changes the order of the position axes.
  bool follow_largest_staged() {
    const Access* largest = nullptr;
    for (int access = 0; access < kernel_.access_count(); ++access) {
      const Access& each = kernel_.access(access);
      if (staged_[access] && (largest == nullptr || volume_of(each) > volume_of(*largest))) {
        largest = &each;
      }
    }
    if (largest == nullptr || !std::holds_alternative<VectorWork>(kernel_.work)) {
      return false;
    }
    const auto stride = [&](int axis) {
      std::int64_t bytes = 0;
      for (const Dimension& dimension : largest->dimensions) {
        bytes += std::abs(step_along(dimension, axis)) * dimension.stride_bytes;
      }
      return bytes;
    };
    const auto others = std::ranges::stable_partition(
        shrinking_, [&](int axis) { return kernel_.axes[axis].role == AxisRole::position; });
    const std::ranges::subrange positions(shrinking_.begin(), others.begin());
    std::ranges::stable_sort(positions, std::greater{}, stride);
    return !std::ranges::is_sorted(positions);
  }

  bool shrink(AxisRole role, Tile& tile) const {
    for (const int axis : shrinking_) {
      if (kernel_.axes[axis].role == role && tile[axis] > 1) {
        tile[axis] = smaller_tile(kernel_.axes[axis], tile[axis]);
        return true;
      }
    }
    return false;
  }

  double descend(AxisRole role, Tile tile,
                 const std::function<double(const Tile&)>& cost_of) const {
    double least = kInfeasible;
    int misses = 0;
    do {
      const double cost = cost_of(tile);
      misses = cost < least ? 0 : misses + 1;
      least = std::min(least, cost);
    } while ((least == kInfeasible || misses < patience_) && shrink(role, tile));
    return least;
  }

  double price(const Tile& tile) {
    double least = kInfeasible;
    if (!engine_accepts(kernel_, tile, prices_.target())) {
      return least;
    }
    std::optional<VectorMapping> mapping;  // the same in either order
    for (const RoleOrder& order : kLoopOrders) {
      Tiling tiling = make_tiling(kernel_, staged_, tile, order);
      if (tiling.staging_bytes() <= budget_bytes_) {
        mapping = mapping ? mapping : map_to_vector_units(prices_, tiling);
        tiling.mapping = *mapping;
        least = std::min(least, consider(tiling));
        if (add_slots(tiling) && tiling.staging_bytes() <= budget_bytes_) {
          least = std::min(least, consider(tiling));
        }
      }
      if (tiling.loops.size() < 2) {
        break;
      }
    }
    return least;
  }

  /// A third slot hides the round trip to DDR where a tile's arithmetic cannot.
  static bool add_slots(Tiling& tiling) {
    bool added = false;
    for (OperandTiling& operand : tiling.operands) {
      if (operand.staged && operand.slots < operand.transfers) {
        ++operand.slots;
        added = true;
      }
    }
    return added;
  }

  double consider(const Tiling& tiling) {
    const double cycles = kernel_cycles(prices_, tiling, budget_bytes_);
    const double matrix_cycles =
        std::holds_alternative<MatrixWork>(prices_.kernel().work)
            ? static_cast<double>(tiling.tiles) * prices_.arithmetic(tiling)
            : 0;
    const double charged = cycles + kMatrixCycleCharge * matrix_cycles;
    if (charged < least_charged_) {
      least_charged_ = charged;
      best_ = tiling;
      best_->cycles = cycles;
    }
    return charged;
  }

  const Kernel& kernel_;
  const std::vector<bool>& staged_;
  std::int64_t budget_bytes_;
  int patience_;
  TilePrices prices_;
  std::vector<int> shrinking_;  // the axes, in the order in which they are cut
  std::optional<Tiling> best_;
  double least_charged_ = kInfeasible;
};

}  // namespace

Tile whole_tile(const Kernel& kernel) {
  Tile tile(kernel.axes.size());
  std::ranges::transform(kernel.axes, tile.begin(), &Axis::extent);
  return tile;
}

std::int64_t Tiling::staging_bytes() const {
  std::int64_t bytes = carry_bytes;
  for (const OperandTiling& operand : operands) {
    bytes += operand.ring_bytes();
  }
  return bytes;
}

std::optional<Tiling> choose_tiling(const Kernel& kernel, const std::vector<bool>& staged,
                                    std::int64_t budget_bytes, const PriceList& prices,
                                    bool search) {
  if (is_attention(kernel)) {
    return choose_attention_tiling(kernel, staged, budget_bytes, prices.target());
  }
  return TileSearch(kernel, staged, budget_bytes, prices, search ? kPatience : 0).run();
}

Tiling untiled(const Kernel& kernel) {
  return make_tiling(kernel, std::vector(kernel.access_count(), false), whole_tile(kernel),
                     kLoopOrders[0]);
}

std::int64_t least_staging_bytes(const Kernel& kernel) {
  if (is_attention(kernel)) {
    return least_attention_bytes(kernel);
  }
  return make_tiling(kernel, std::vector(kernel.access_count(), true), Tile(kernel.axes.size(), 1),
                     kLoopOrders[0])
      .staging_bytes();
}

void deepen_rings(const std::vector<bool>& constant, std::int64_t budget_bytes, Tiling& tiling) {
  std::int64_t bytes = tiling.staging_bytes();
  while (true) {
    std::vector<OperandTiling*> growing;
    for (std::size_t access = 0; access < constant.size(); ++access) {
      OperandTiling& operand = tiling.operands[access];
      if (constant[access] && operand.slots < operand.transfers) {
        growing.push_back(&operand);
        bytes += operand.slot_bytes;
      }
    }
    if (growing.empty() || bytes > budget_bytes) {
      return;
    }
    for (OperandTiling* operand : growing) {
      ++operand->slots;
    }
  }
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
    const bool reduced = kernel.axes[axis].is_reduced();
    int& next = reduced ? inner : outer;
    placed[axis] = next < (reduced ? kNestAxes : kOuterAxes) ? next++ : kNoHardwareAxis;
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
