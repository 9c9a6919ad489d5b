#include "compiler/schedule/cost.hpp"

#include <algorithm>
#include <limits>

#include "compiler/lowering/weights.hpp"
#include "spec/support/arithmetic.hpp"
#include "spec/target/rates.hpp"

namespace vnpu::compiler {
namespace {

using Tile = std::vector<std::int64_t>;

/// Keeps each command well inside the hardware's limits on work.
constexpr double kMostMatrixPoints = 1 << 30;
constexpr double kMostVectorPoints = 1 << 26;

constexpr double kSequencerCyclesPerTile = 64;
constexpr double kDdrEfficiency = 0.8;
constexpr std::int64_t kLeastUsefulRunBytes = 64;
constexpr double kLaneFoldSlots = 10;

double real(std::int64_t count) { return static_cast<double>(count); }

/// The product of the tile's extents on the axes that pass the test.
template <typename Test>
double points_where(const Tile& tile, Test test) {
  double points = 1;
  for (int axis = 0; axis < std::ssize(tile); ++axis) {
    points *= test(axis) ? real(tile[axis]) : 1;
  }
  return points;
}

double matrix_tile_cycles(const Kernel& kernel, const MatrixWork& work, const Tiling& tiling,
                          const Target& target) {
  const MatrixTarget& matrix = target.matrix;
  const auto extent = [&](MatrixAxis axis) { return tiling.tile[axis_of(work, axis)]; };
  const DataType type = work.fixed.input_type;
  const std::int64_t block = block_positions(matrix, type);
  const std::int64_t positions = round_up(extent(MatrixAxis::y) * extent(MatrixAxis::x), block);
  const std::int64_t column_tiles =
      ceil_div(box_extent(kernel.output.dimensions.back(), tiling.tile), matrix.columns);

  const std::int64_t channels =
      round_up(box_extent(kernel.inputs[matrix_activations].dimensions.back(), tiling.tile),
               channels_per_line(type));
  const std::int64_t taps_per_pass = std::max<std::int64_t>(matrix.rows / channels, 1);
  const std::int64_t passes = extent(MatrixAxis::kernel_y) *
                              ceil_div(extent(MatrixAxis::kernel_x), taps_per_pass) *
                              ceil_div(channels, matrix.rows);
  const double pass_cycles =
      std::max(real(positions) / real(matrix_depth(matrix, type, work.fixed.weight_format)),
               real(weight_coding(work.fixed).bytes_of(matrix.rows * matrix.columns)) /
                   real(matrix.weight_load_bytes));

  const double products = real(column_tiles * passes) * pass_cycles;
  const std::int64_t sums = positions * matrix.columns;
  const double conversions = real(column_tiles * sums) / real(matrix.converts_per_cycle);
  const double last_conversion =
      real(std::min(sums, matrix.accumulators / accumulators_per_sum(type))) /
      real(matrix.converts_per_cycle);
  const double command =
      real(matrix.fill_cycles + matrix.drain_cycles) +
      (tiling.splits_reduction ? products : std::max(products + last_conversion, conversions));
  const double commands =
      points_where(tiling.tile, [&](int axis) { return axis < work.batch_axes; });
  return commands * command * target.core.clock_hz / matrix.clock_hz;
}

/// Cycles of one unit for a whole tile, with the lanes along an axis.
double vector_work_cycles(const Kernel& kernel, const VectorWork& work, const Tiling& tiling,
                          int lane_axis, const Target& target) {
  const auto reduced = [&](int axis) { return kernel.axes[axis].is_reduced(); };
  const double outputs = points_where(tiling.tile, [&](int axis) { return !reduced(axis); });
  const double swept = points_where(tiling.tile, reduced);
  const bool inner_lanes = lane_axis >= 0 && reduced(lane_axis);
  double slots = inner_lanes ? outputs * kLaneFoldSlots : 0;
  double lines = 0;
  bool in_sweep = false;
  for (const VectorOp& op : work.ops) {
    if (op.primitive == Primitive::sweep || op.primitive == Primitive::end_sweep) {
      in_sweep = !in_sweep;
      continue;
    }
    const std::int64_t lanes =
        lane_axis < 0 || (inner_lanes && !in_sweep) ? 1 : tiling.tile[lane_axis];
    const double rows = outputs * (in_sweep ? swept : 1) / real(lanes);
    if (op.primitive == Primitive::load || op.primitive == Primitive::store) {
      const std::int64_t stride =
          std::abs(stride_along(kernel.access(op.access), tiling.operands[op.access], lane_axis));
      lines += rows * real(std::min(lanes, (lanes - 1) * stride / target.vtcm.line_bytes + 1));
    } else if (op.primitive != Primitive::constant) {
      slots += rows * real(ceil_div(lanes * size_of(op.type), kVectorBytes));
    }
  }
  return std::max(slots / real(target.vector.issue_slots), lines);
}

/// The part of the tile that the busiest unit has.
double largest_share(const Tiling& tiling, const VectorMapping& mapping) {
  return mapping.split_axis < 0 ? 1 : real(mapping.share) / real(tiling.tile[mapping.split_axis]);
}

VectorMapping split_over_units(const Kernel& kernel, const Tiling& tiling, int lane_axis,
                               std::int64_t units) {
  VectorMapping best{.lane_axis = lane_axis};
  for (int axis = 0; axis < std::ssize(kernel.axes) && !kernel.axes[axis].is_reduced(); ++axis) {
    const std::int64_t granule = axis == lane_axis ? kVectorBytes / size_of(DataType::f32) : 1;
    const std::int64_t share = round_up(ceil_div(tiling.tile[axis], units), granule);
    const VectorMapping split{lane_axis, axis, share, ceil_div(tiling.tile[axis], share)};
    if (largest_share(tiling, split) < largest_share(tiling, best)) {
      best = split;
    }
  }
  return best;
}

double vector_tile_cycles(const Kernel& kernel, const VectorWork& work, const Tiling& tiling,
                          const VectorMapping& mapping, const Target& target) {
  const double cycles = vector_work_cycles(kernel, work, tiling, mapping.lane_axis, target) *
                        largest_share(tiling, mapping);
  return (real(target.vector.startup_cycles) + cycles) * target.core.clock_hz /
         target.vector.clock_hz;
}

/// Of one transaction that opens a row, behind half of what a prefetch keeps in flight.
double round_trip_cycles(const Target& target) {
  const double seconds =
      2 * real(target.interconnect.latency_cycles) / target.interconnect.clock_hz +
      target.ddr.timing.rcd_s + target.ddr.timing.cl_s;
  const double queued_bytes = real(target.dma.outstanding * target.dma.burst_bytes) / 2;
  return seconds * target.core.clock_hz + queued_bytes / streamed_bytes_per_cycle(target);
}

double transfer_cycles(const Access& access, const Tile& tile, const Target& target) {
  std::int64_t run_bytes = size_of(access.type);
  double runs = 1;
  for (const int index : fastest_first(access)) {
    const Dimension& dimension = access.dimensions[index];
    if (runs == 1 && dimension.stride_bytes == run_bytes) {
      run_bytes *= box_extent(dimension, tile);
    } else {
      runs *= real(box_extent(dimension, tile));
    }
  }
  const double run_cycles = std::max(
      {real(round_up(run_bytes, kLeastUsefulRunBytes)) / streamed_bytes_per_cycle(target),
       real(target.dma.row_cycles), round_trip_cycles(target) / real(target.dma.outstanding)});
  return real(target.dma.setup_cycles) + runs * run_cycles;
}

}  // namespace

bool engine_accepts(const Kernel& kernel, const Tile& tile, const Target& target) {
  const auto* work = std::get_if<MatrixWork>(&kernel.work);
  const double points = points_where(tile, [](int) { return true; });
  if (work == nullptr) {
    return points <= kMostVectorPoints;
  }
  const double lines =
      points * real(ceil_div(weight_coding(work->fixed).strip_channels(), kWeightGroupBytes));
  bool keeps_sums = false;
  for (std::size_t axis = 0; axis < tile.size(); ++axis) {
    keeps_sums |= kernel.axes[axis].is_reduced() && tile[axis] < kernel.axes[axis].extent;
  }
  if (!keeps_sums) {
    return lines <= kMostMatrixPoints;
  }
  const double commands = points_where(tile, [&](int axis) { return axis < work->batch_axes; });
  const double panels =
      points_where(tile, [&](int axis) { return !kernel.axes[axis].is_reduced(); });
  return lines <= kMostMatrixPoints && commands == 1 &&
         panels * kPanelColumns <=
             real(target.matrix.accumulators / accumulators_per_sum(work->fixed.input_type));
}

VectorMapping map_to_vector_units(const Kernel& kernel, const Tiling& tiling,
                                  const Target& target) {
  VectorMapping best;
  const auto* work = std::get_if<VectorWork>(&kernel.work);
  double least_cycles = std::numeric_limits<double>::infinity();
  for (int axis = static_cast<int>(kernel.axes.size()) - 1; work != nullptr && axis >= 0; --axis) {
    const VectorMapping mapping = split_over_units(kernel, tiling, axis, target.vector.units);
    const double cycles = vector_tile_cycles(kernel, *work, tiling, mapping, target);
    if (cycles < least_cycles) {
      least_cycles = cycles;
      best = mapping;
    }
  }
  return best;
}

double resident_cycles(const Kernel& kernel, const Target& target) {
  Tiling tiling = untiled(kernel);
  tiling.mapping = map_to_vector_units(kernel, tiling, target);
  return kernel_cycles(kernel, tiling, 0, target);
}

double command_overhead_cycles(const Kernel& kernel, const Target& target) {
  const auto* work = std::get_if<MatrixWork>(&kernel.work);
  if (work == nullptr) {
    return kSequencerCyclesPerTile + real(target.vector.startup_cycles);
  }
  // A single position pays for all the weight loads and for a block, of which half is lost on
  // average.
  Tiling tiling = untiled(kernel);
  tiling.tile[axis_of(*work, MatrixAxis::y)] = tiling.tile[axis_of(*work, MatrixAxis::x)] = 1;
  const double ends = real(target.matrix.fill_cycles + target.matrix.drain_cycles) *
                      target.core.clock_hz / target.matrix.clock_hz;
  return kSequencerCyclesPerTile + (ends + matrix_tile_cycles(kernel, *work, tiling, target)) / 2;
}

double streamed_bytes_per_cycle(const Target& target) {
  return std::min(real(target.dma.bytes_per_cycle),
                  kDdrEfficiency * peak_ddr_bytes_per_s(target) / target.core.clock_hz);
}

double kernel_cycles(const Kernel& kernel, const Tiling& tiling, std::int64_t budget_bytes,
                     const Target& target) {
  const auto* matrix = std::get_if<MatrixWork>(&kernel.work);
  const double tile_cycles = matrix != nullptr
                                 ? matrix_tile_cycles(kernel, *matrix, tiling, target)
                                 : vector_tile_cycles(kernel, std::get<VectorWork>(kernel.work),
                                                      tiling, tiling.mapping, target);
  double moving = 0;
  double moving_one_tile = 0;
  double cycling = 0;
  for (int access = 0; access < kernel.access_count(); ++access) {
    if (const OperandTiling& operand = tiling.operands[access]; operand.staged) {
      const double cycles = transfer_cycles(kernel.access(access), tiling.tile, target);
      moving += real(operand.transfers) * cycles;
      moving_one_tile += cycles;
      // A slot is filled, used, and only then filled again.
      const double turn =
          round_trip_cycles(target) + cycles + tile_cycles * real(tiling.tiles / operand.transfers);
      cycling = std::max(cycling, turn * real(operand.transfers) / real(operand.slots));
    }
  }
  // Transfers overlap arithmetic, except at the two ends. A kernel that leaves its neighbours no
  // room pays for the start twice, since they cannot fetch ahead either.
  const double computing = real(tiling.tiles) * tile_cycles;
  const double crowding = 2 * tiling.staging_bytes() > budget_bytes ? moving_one_tile : 0;
  return std::max({computing + moving_one_tile, moving + tile_cycles, cycling}) + crowding +
         real(tiling.tiles) * kSequencerCyclesPerTile;
}

}  // namespace vnpu::compiler
