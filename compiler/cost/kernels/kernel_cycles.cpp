#include "compiler/cost/kernels/kernel_cycles.hpp"

#include <algorithm>
#include <limits>

#include "spec/support/arithmetic.hpp"
#include "spec/target/rates.hpp"

namespace vnpu::compiler {
namespace {

double real(std::int64_t count) { return static_cast<double>(count); }

/// The part of the tile that the busiest unit has.
double largest_share(const Tiling& tiling, const VectorMapping& mapping) {
  return mapping.split_axis < 0 ? 1 : real(mapping.share) / real(tiling.tile[mapping.split_axis]);
}

VectorMapping split_over_units(const Tiling& tiling, int lane_axis, int axis, std::int64_t units) {
  const std::int64_t granule = axis == lane_axis ? kVectorBytes / size_of(DataType::f32) : 1;
  const std::int64_t share = round_up(ceil_div(tiling.tile[axis], units), granule);
  return {lane_axis, axis, share, ceil_div(tiling.tile[axis], share)};
}

/// Of the splits that leave the lanes whole.
VectorMapping evenest_split(const Kernel& kernel, const Tiling& tiling, int lane_axis,
                            std::int64_t units) {
  VectorMapping best{.lane_axis = lane_axis};
  for (int axis = 0; axis < std::ssize(kernel.axes) && !kernel.axes[axis].is_reduced(); ++axis) {
    const VectorMapping split = split_over_units(tiling, lane_axis, axis, units);
    if (axis != lane_axis && !kernel.axes[axis].is_indexed &&
        largest_share(tiling, split) < largest_share(tiling, best)) {
      best = split;
    }
  }
  return best;
}

/// The transfers of a kernel in one direction.
struct Flow {
  double memory = 0;
  double channel = 0;
  double one_tile = 0;  // from the start of a tile's transfers to their end
  double latency = 0;
};

}  // namespace

double product_cycles(const command::MatrixMultiply& multiply, std::int64_t commands,
                      std::int64_t weight_bytes, const Target& target) {
  return (static_cast<double>(commands) * matrix_cost(multiply, target).cycles.typical) +
         (static_cast<double>(weight_bytes) * target.core.clock_hz / peak_ddr_bytes_per_s(target));
}

VectorMapping map_to_vector_units(TileCosts& costs, const Tiling& tiling) {
  const Kernel& kernel = costs.kernel();
  VectorMapping best;
  if (!std::holds_alternative<VectorWork>(kernel.work)) {
    return best;
  }
  double least_cycles = std::numeric_limits<double>::infinity();
  const auto consider = [&](const VectorMapping& mapping) {
    if (const double cycles = costs.arithmetic(tiling, mapping); cycles < least_cycles) {
      least_cycles = cycles;
      best = mapping;
    }
  };
  const std::int64_t units = costs.target().vector.units;
  for (int axis = static_cast<int>(kernel.axes.size()) - 1; axis >= 0; --axis) {
    const bool is_reduced = kernel.axes[axis].is_reduced();
    if (kernel.axes[axis].is_stepped ||
        (best.lane_axis >= 0 && tiling.tile[axis] == 1 && is_reduced)) {
      continue;
    }
    if (kernel.axes[axis].is_indexed) {
      continue;
    }
    const VectorMapping whole_lanes = evenest_split(kernel, tiling, axis, units);
    consider(whole_lanes);
    // Parts of the lanes may be more even, but fill their vectors less.
    if (const VectorMapping split = split_over_units(tiling, axis, axis, units);
        !is_reduced && largest_share(tiling, split) < largest_share(tiling, whole_lanes)) {
      consider(split);
    }
  }
  return best;
}

double resident_cycles(const Kernel& kernel, const CostModel& model) {
  TileCosts costs(kernel, model);
  Tiling tiling = untiled(kernel);
  tiling.mapping = map_to_vector_units(costs, tiling);
  return kernel_cycles(costs, tiling, 0);
}

double command_overhead_cycles(const Kernel& kernel, const CostModel& model) {
  TileCosts costs(kernel, model);
  Tiling tiling = untiled(kernel);
  const auto* work = std::get_if<MatrixWork>(&kernel.work);
  if (work == nullptr) {
    std::ranges::fill(tiling.tile, 1);
    return kSequencerCyclesPerTile + costs.arithmetic(tiling);
  }
  // A single position pays for all the weight loads and for a block, of which half is lost on
  // average. A single product pays only for the two ends of each command.
  tiling.tile[axis_of(*work, MatrixAxis::y)] = tiling.tile[axis_of(*work, MatrixAxis::x)] = 1;
  const double one_position = costs.arithmetic(tiling);
  std::fill(tiling.tile.begin() + work->batch_axes, tiling.tile.end(), 1);
  return kSequencerCyclesPerTile + (one_position + costs.arithmetic(tiling)) / 2;
}

double kernel_cycles(TileCosts& costs, const Tiling& tiling, std::int64_t budget_bytes) {
  return kernel_cycles(costs, tiling, budget_bytes, costs.arithmetic(tiling));
}

double kernel_cycles(TileCosts& costs, const Tiling& tiling, std::int64_t budget_bytes,
                     double tile_cycles) {
  const Kernel& kernel = costs.kernel();
  const double computing = real(tiling.tiles) * tile_cycles;
  // A transfer waits behind half of what the other channels keep in flight.
  const double queueing = costs.memory().full_buffer_cycles() / 2;
  Flow loads;
  Flow stores;
  double cycling = 0;
  double mixing = 1;
  double alone = computing;  // the arithmetic after the last load, or before the first store
  for (int access = 0; access < kernel.access_count(); ++access) {
    const OperandTiling& operand = tiling.operands[access];
    if (!operand.staged) {
      continue;
    }
    const TransferCycles each = costs.transfer(access, tiling);
    const double transfers = real(operand.transfers);
    Flow& flow = access == kernel.output_access() ? stores : loads;
    flow.memory += transfers * each.memory;
    flow.channel += transfers * each.channel;
    mixing = std::max(mixing, each.mixing);
    flow.one_tile += each.channel;
    flow.latency = std::max(flow.latency, each.latency);
    alone = std::min(alone, computing / transfers);
    if (operand.slots < operand.transfers) {  // a slot is filled, used, and only then filled again
      const double turn = queueing + each.latency + each.channel + computing / transfers;
      cycling = std::max(cycling, turn * transfers / real(operand.slots));
    }
  }
  const double mixed = 2 * std::min(loads.memory, stores.memory);
  const double moving = std::max(
      {loads.memory + stores.memory + mixed * (mixing - 1), loads.channel, stores.channel});
  // Transfers overlap arithmetic, except at the two ends. A kernel that leaves its neighbours no
  // room pays for those twice, since they cannot fetch ahead either.
  const double ends = loads.one_tile + stores.one_tile;
  const double latency = loads.latency + stores.latency;
  const double crowding = uncrowded_bytes(tiling) > budget_bytes ? ends + latency : 0;
  return std::max({computing + ends, moving + alone, cycling}) + latency + crowding +
         real(tiling.tiles) * kSequencerCyclesPerTile;
}

}  // namespace vnpu::compiler
