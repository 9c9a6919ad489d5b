#include "compiler/backend/scheduling/tile_search.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>

#include "compiler/backend/scheduling/tiling_memo.hpp"
#include "compiler/cost/kernels/kernel_cycles.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

using Tile = std::vector<std::int64_t>;

constexpr double kInfeasible = std::numeric_limits<double>::infinity();

/// Cost falls and then rises as tiles shrink, with ripples where blocks fill unevenly. A search
/// gives up after this many steps that are no better.
constexpr int kPatience = 3;

/// A tiling within this factor of the least possible cycles ends the search.
constexpr double kNearEnough = 1.05;
/// One beyond this factor gets another try, in which axes of up to kShortAxis elements stay whole.
constexpr double kFarFromLeast = 2;
constexpr std::int64_t kShortAxis = 8;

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

/// About twice the tile, cut evenly and into whole granules.
std::int64_t larger_tile(const Axis& axis, std::int64_t tile) {
  const std::int64_t even = ceil_div(axis.extent, ceil_div(axis.extent, 2 * tile + tile / 2));
  if (even < axis.granule) {
    return std::min(static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(even))),
                    axis.extent);
  }
  return std::min(round_up(even, axis.granule), axis.extent);
}

/// First shrinks the whole kernel role by role, and within a role one axis down to 1 before the
/// next. That suits operands that lie alike. If the result is slow, it grows a tile from nothing.
class TileSearch {
 public:
  TileSearch(const KernelKind& kind, const Kernel& kernel, const std::vector<bool>& staged,
             StagingBudget& budget, const CostModel& costs, int patience)
      : kind_(kind),
        kernel_(kernel),
        staged_(staged),
        budget_(budget),
        patience_(patience),
        streamed_bytes_per_cycle_(costs.streamed_bytes_per_cycle()),
        costs_(kernel, costs) {}

  std::optional<Tiling> run() && {
    // With nothing to move, tiles only add commands.
    if (std::ranges::count(staged_, true) == 0 && evaluate(whole_tile(kernel_)) < kInfeasible) {
      return std::move(best_);
    }
    shrink_by_role();
    if (is_worth_improving(kNearEnough)) {
      grow_from(smallest_tile(1));
    }
    // A short axis lengthens a run only once it is whole, which no single step of growth shows.
    if (is_worth_improving(kFarFromLeast) && smallest_tile(kShortAxis) != smallest_tile(1)) {
      grow_from(smallest_tile(kShortAxis));
    }
    return std::move(best_);
  }

 private:
  bool is_worth_improving(double factor) {
    return patience_ > 0 && best_ && best_->tiles > 1 && best_->cycles > factor * least_cycles();
  }

  void shrink_by_role() {
    descend(AxisRole::reduced, whole_tile(kernel_), [&](const Tile& reduced) {
      return descend(AxisRole::column, reduced, [&](const Tile& columns) {
        return descend(AxisRole::position, columns,
                       [&](const Tile& tile) { return evaluate(tile); });
      });
    });
  }

  /// The arithmetic in one piece, or each staged byte moved once in a long run.
  double least_cycles() {
    double bytes = 0;
    for (int access = 0; access < kernel_.access_count(); ++access) {
      bytes += staged_[access] ? static_cast<double>(volume_of(kernel_.access(access))) : 0;
    }
    Tiling whole = untiled(kernel_);
    whole.mapping = map_to_vector_units(costs_, whole);
    return std::max(static_cast<double>(whole.tiles) * costs_.arithmetic(whole),
                    bytes / streamed_bytes_per_cycle_);
  }

  /// The matrix unit must meet the parts of a sum in order, so those stay as they were found.
  [[nodiscard]] bool may_grow(int axis) const {
    return !kernel_.axes[axis].is_reduced() || kind_.engines() == Engines::vector;
  }

  /// Axes of up to `whole_up_to` elements are not cut.
  [[nodiscard]] Tile smallest_tile(std::int64_t whole_up_to) const {
    const Tile whole = whole_tile(kernel_);
    Tile tile = best_->tile;
    for (int axis = 0; axis < std::ssize(tile); ++axis) {
      if (may_grow(axis)) {
        tile[axis] = whole[axis] <= whole_up_to ? whole[axis] : 1;
      }
    }
    return tile;
  }

  /// Doubles whichever axis gains most, until none fits. Each operand's runs then lengthen in turn,
  /// however differently they lie in memory, and a window's tile grows in both directions.
  void grow_from(Tile tile) {
    const Tile whole = whole_tile(kernel_);
    for (bool has_grown = true; has_grown;) {
      Tile cheapest;
      double least = kInfeasible;
      for (int axis = static_cast<int>(tile.size()) - 1; axis >= 0; --axis) {
        if (!may_grow(axis) || tile[axis] == whole[axis]) {
          continue;
        }
        Tile larger = tile;
        larger[axis] = larger_tile(kernel_.axes[axis], tile[axis]);
        if (const double cost = evaluate(larger); cost < least) {
          least = cost;
          cheapest = std::move(larger);
        }
      }
      has_grown = least < kInfeasible;
      tile = std::move(cheapest);
    }
  }

  bool shrink(AxisRole role, Tile& tile) const {
    for (std::size_t axis = 0; axis < tile.size(); ++axis) {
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

  double evaluate(const Tile& tile) {
    double least = kInfeasible;
    if (!kind_.accepts_tile(kernel_, tile, costs_.target())) {
      return least;
    }
    std::optional<VectorMapping> mapping;  // the same in either order
    for (const RoleOrder& order : kLoopOrders) {
      Tiling tiling = make_tiling(kernel_, staged_, tile, order);
      if (budget_.holds(tiling.staging_bytes())) {
        mapping = mapping ? mapping : map_to_vector_units(costs_, tiling);
        tiling.mapping = *mapping;
        least = std::min(least, consider(tiling));
        if (add_slots(tiling) && budget_.holds(tiling.staging_bytes())) {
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
    const std::int64_t uncrowded = uncrowded_bytes(tiling);
    const double cycles = kernel_cycles(costs_, tiling, budget_.holds(uncrowded) ? uncrowded : 0);
    const double matrix_cycles = kind_.engines() == Engines::matrix
                                     ? static_cast<double>(tiling.tiles) * costs_.arithmetic(tiling)
                                     : 0;
    const double penalised = cycles + kMatrixCyclePenalty * matrix_cycles;
    if (penalised < least_penalised_) {
      least_penalised_ = penalised;
      best_ = tiling;
      best_->cycles = cycles;
    }
    return penalised;
  }

  const KernelKind& kind_;
  const Kernel& kernel_;
  const std::vector<bool>& staged_;
  StagingBudget& budget_;
  int patience_;
  double streamed_bytes_per_cycle_;
  TileCosts costs_;
  std::optional<Tiling> best_;
  double least_penalised_ = kInfeasible;
};

}  // namespace

std::optional<Tiling> search_tiles(const KernelKind& kind, const Kernel& kernel,
                                   const TilingRequest& request, const CostModel& model) {
  const auto search = [&](StagingBudget& budget) {
    return TileSearch(kind, kernel, request.staged, budget, model, request.search ? kPatience : 0)
        .run();
  };
  if (request.memo != nullptr) {
    return request.memo->recall(kernel, request, search);
  }
  StagingBudget budget(request.budget_bytes);
  return search(budget);
}

std::int64_t smallest_tile_bytes(const Kernel& kernel) {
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

}  // namespace vnpu::compiler
