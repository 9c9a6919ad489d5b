#include "hw_models/vector/vector_timing.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

#include "spec/commands/vector_dataflow.hpp"
#include "spec/commands/vector_nest.hpp"
#include "spec/data_type.hpp"

namespace vnpu::hw {
namespace {

using command::VectorStep;

/// Runs of at least this many elements fill the rows of a block.
constexpr std::int64_t kLeastBlockedRun = 32;

/// The longest table that a gather keeps in vector registers.
constexpr std::int64_t kRegisterTableBytes = std::int64_t{8} * kVectorBytes;

bool is_ragged(std::int64_t elements) {
  return elements < kLeastBlockedRun && !std::has_single_bit(static_cast<std::uint64_t>(elements));
}

/// How much of the nest a value depends on.
enum class Variation : std::uint8_t { none, by_row, by_lane };

/// The points that a step runs at, as rows along the lane axis.
struct LaneRows {
  std::int64_t rows = 1;
  std::int64_t lanes = 1;
  const NestVector* extents = nullptr;
};

/// Of a step's inputs and its result.
struct OperandKinds {
  std::int64_t widest_bytes = 0;
  bool has_float16 = false;
  bool has_float32 = false;
};

class VectorMeter {
 public:
  VectorMeter(const VectorProgram& program, const command::VectorRun& run, const Target& target)
      : program_(program),
        run_(run),
        target_(target),
        lane_axis_(run.lanes == Lanes::outer ? 0 : kOuterAxes),
        dataflow_(trace_dataflow(program.steps, run.lanes)),
        extents_{nest_extents(run, false),
                 nest_extents(run, std::ranges::any_of(dataflow_.steps, &StepFlow::in_sweep))},
        rows_{count_rows(extents_[0]), count_rows(extents_[1])} {
    // A running reduction is read before its own step is reached.
    variations_.fill(Variation::by_lane);
    std::ranges::transform(program.steps, results_.begin(), result_type);
    cost_.traffic.reserve(kVectorStreams);
  }
  VectorMeter(const VectorMeter&) = delete;  // rows_ points into extents_
  VectorMeter& operator=(const VectorMeter&) = delete;

  CommandCost measure() {
    bool has_float16 = false;
    for (std::size_t index = 0; index < program_.steps.size(); ++index) {
      variations_[index] = variation_of(index);
      const OperandKinds operands = operands_of(index);
      measure_step(index, operands);
      has_float16 = has_float16 || operands.has_float16;
    }
    const VectorTarget& unit = target_.vector;
    issue(has_float16 ? ragged_runs_ : 0, unit.ragged_conversions * unit.float16_slots);
    const double port_cycles =
        static_cast<double>(lines_) * unit.line_cycles * unit.clock_hz / target_.core.clock_hz;
    const double issue_cycles = slots_ / static_cast<double>(unit.issue_slots);
    const double ragged_cycles = static_cast<double>(ragged_runs_) * unit.ragged_cycles;
    cost_.operations = std::llround(slots_);
    cost_.cycles =
        unit.startup_cycles +
        static_cast<std::int64_t>(std::ceil(std::max(issue_cycles, port_cycles) + ragged_cycles));
    return std::move(cost_);
  }

 private:
  const LaneRows& rows_of(bool in_sweep) const { return rows_[in_sweep ? 1 : 0]; }

  LaneRows count_rows(const NestVector& extents) const {
    if (has_no_points(extents)) {
      return {.rows = 0, .extents = &extents};
    }
    LaneRows shape{.lanes = extents[lane_axis_], .extents = &extents};
    for (int axis = 0; axis < kNestAxes; ++axis) {
      shape.rows *= axis == lane_axis_ ? 1 : extents[axis];
    }
    return shape;
  }

  Variation variation_of(std::size_t index) const {
    const VectorStep& step = program_.steps[index];
    Variation variation = Variation::none;
    const auto include = [&variation](bool by_lane) {
      variation = std::max(variation, by_lane ? Variation::by_lane : Variation::by_row);
    };
    if (accesses_memory(step.primitive)) {
      include(program_.streams[step.a].stride[lane_axis_] != 0);
    } else if (step.primitive == Primitive::index) {
      include(step.value == lane_axis_);
    } else if (is_reduction(step.primitive)) {
      include(true);
    }
    for (std::int64_t guards = guards_of(step), slot = 0; guards >> slot != 0; ++slot) {
      if ((guards >> slot & 1) != 0) {
        include(program_.guards[slot].step[lane_axis_] != 0);
      }
    }
    for (const int input : dataflow_.steps[index].inputs) {
      if (input != StepFlow::kNone) {
        variation = std::max(variation, variation_seen(input));
      }
    }
    return variation;
  }

  /// With inner lanes, what is computed outside a sweep is one value for the whole row.
  Variation variation_seen(int input) const {
    const bool scalar = run_.lanes == Lanes::inner && !is_sweep_temporary(input);
    return scalar ? std::min(variations_[input], Variation::by_row) : variations_[input];
  }

  bool is_sweep_temporary(int index) const {
    return dataflow_.steps[index].in_sweep && !is_reduction(program_.steps[index].primitive);
  }

  OperandKinds operands_of(std::size_t index) const {
    OperandKinds kinds;
    const auto include = [&kinds](DataType type) {
      kinds.widest_bytes = std::max(kinds.widest_bytes, size_of(type));
      kinds.has_float16 |= is_half(type);
      kinds.has_float32 |= type == DataType::f32;
    };
    include(results_[index]);
    for (const int input : dataflow_.steps[index].inputs) {
      if (input != StepFlow::kNone) {
        include(results_[input]);
      }
    }
    return kinds;
  }

  double slots_per_vector(const OperandKinds& operands) const {
    if (operands.has_float16) {
      return target_.vector.float16_slots;
    }
    return operands.has_float32 ? target_.vector.float32_slots : 1;
  }

  void issue(std::int64_t vectors, double slots_each = 1) {
    slots_ += static_cast<double>(vectors) * slots_each;
  }

  void measure_step(std::size_t index, const OperandKinds& operands) {
    if (variations_[index] == Variation::none) {
      return;
    }
    const VectorStep& step = program_.steps[index];
    LaneRows shape = rows_of(dataflow_.steps[index].in_sweep);
    if (variations_[index] == Variation::by_row) {
      shape.lanes = 1;
    }
    const std::int64_t slots =
        shape.rows * ceil_div(shape.lanes * operands.widest_bytes, kVectorBytes);
    if (has_strided_table(step.primitive)) {
      measure_strided_table(index, shape, slots, slots_per_vector(operands));
      return;
    }
    switch (step.primitive) {
      case Primitive::load:
      case Primitive::store:
        measure_access(index, shape, slots);
        break;
      case Primitive::reinterpret:
        break;
      case Primitive::gather:
        measure_gather(step, shape, slots);
        break;
      case Primitive::divide:
      case Primitive::remainder:
      case Primitive::square_root:
        issue(slots * target_.vector.divide_cycles);
        break;
      default:
        issue(slots, slots_per_vector(operands));
    }
    if (is_reduction(step.primitive) && run_.lanes == Lanes::inner) {
      issue(rows_of(false).rows * target_.vector.fold_slots);
    }
  }

  /// The extent of the longest other axis along which the stream's elements touch.
  std::int64_t longest_run(const VectorStep& step, const LaneRows& shape) const {
    std::int64_t longest = 1;
    for (int axis = 0; axis < kNestAxes; ++axis) {
      if (std::abs(program_.streams[step.a].stride[axis]) == size_of(step.type)) {
        longest = std::max(longest, axis == lane_axis_ ? 1 : (*shape.extents)[axis]);
      }
    }
    return longest;
  }

  /// Whether a register keeps the loaded row for all of outer axis 1.
  bool is_held(std::size_t index) const {
    const VectorStep& step = program_.steps[index];
    return step.primitive == Primitive::load && !dataflow_.steps[index].in_sweep &&
           guards_of(step) == 0 && program_.streams[step.a].stride[1] == 0;
  }

  void measure_access(std::size_t index, const LaneRows& shape, std::int64_t vectors) {
    if (shape.rows == 0) {
      return;
    }
    const VectorStep& step = program_.steps[index];
    const std::int64_t line = target_.vtcm.line_bytes;
    const std::int64_t size = size_of(step.type);
    const std::int64_t stride = std::abs(program_.streams[step.a].stride[lane_axis_]);
    const auto lines_of = [&](std::int64_t bytes_a_lane) {
      return std::min(shape.lanes * ceil_div(bytes_a_lane, line),
                      ceil_div(((shape.lanes - 1) * stride) + bytes_a_lane, line));
    };
    const std::int64_t repeats = is_held(index) ? (*shape.extents)[1] : 1;
    const std::int64_t rows = shape.rows / repeats;
    const std::int64_t run = longest_run(step, shape);
    if (step.primitive == Primitive::load && shape.lanes > 1 && stride >= size) {
      const std::int64_t touching = stride == size ? shape.lanes : run;
      const bool needs_moving = is_ragged(touching) || is_ragged(stride / size);
      ragged_runs_ += needs_moving ? rows * shape.lanes / touching : 0;
    }
    if (shape.lanes > 1 && stride > size && 2 * lines_of(run * size) <= run * lines_of(size)) {
      const auto side =
          static_cast<std::uint64_t>(std::min({run, shape.lanes, kVectorBytes / size}));
      issue(vectors / repeats,
            static_cast<double>(std::bit_width(side - 1)) * target_.vector.shuffle_slots);
      add_traffic(step, rows / run * lines_of(run * size), 1);
      return;
    }
    const bool skips_banks = shape.lanes > 1 && stride > 0 && stride % line == 0;
    add_traffic(step, rows * lines_of(size), skips_banks ? stride / line : 1);
  }

  void measure_gather(const VectorStep& step, const LaneRows& shape, std::int64_t slots) {
    const NestVector& strides = program_.streams[step.a].stride;
    const std::int64_t table_bytes = step.value * size_of(step.type);
    if (strides[lane_axis_] != 0 || table_bytes > kRegisterTableBytes) {
      issue(slots);
      add_traffic(step, shape.rows * shape.lanes, 1);
      return;
    }
    const std::int64_t table_loads =
        strides == NestVector{} ? std::min<std::int64_t>(shape.rows, 1) : shape.rows;
    issue(slots * ceil_div(table_bytes, kVectorBytes));
    add_traffic(step, table_loads * ceil_div(table_bytes, target_.vtcm.line_bytes), 1);
  }

  /// Lanes that share their index move together, as those of a load or a store do.
  void measure_strided_table(std::size_t index, const LaneRows& shape, std::int64_t slots,
                             double combining_slots) {
    const VectorStep& step = program_.steps[index];
    std::int64_t lines = shape.lanes;
    if (variation_seen(dataflow_.steps[index].inputs[2]) != Variation::by_lane) {
      const std::int64_t stride = std::abs(program_.streams[step.a].stride[lane_axis_]);
      const std::int64_t span = ((shape.lanes - 1) * stride) + size_of(step.type);
      lines = std::min(lines, ceil_div(span, target_.vtcm.line_bytes));
    }
    const bool reads = step.primitive != Primitive::scatter;
    const bool writes = is_scatter(step.primitive);
    issue(slots, reads && writes ? combining_slots : 1);
    add_traffic(step, reads ? shape.rows * lines : 0, 1);
    add_traffic(step, writes ? shape.rows * lines : 0, 1, true);
  }

  void add_traffic(const VectorStep& step, std::int64_t lines, std::int64_t stride_lines,
                   bool scatters = false) {
    if (lines == 0) {
      return;
    }
    const command::VectorStream& stream = program_.streams[step.a];
    const std::int64_t address = nest_function(stream.address, stream.stride, run_).origin;
    lines_ += lines;
    cost_.traffic.push_back({std::max<std::int64_t>(address, 0), lines, stride_lines,
                             scatters || step.primitive == Primitive::store});
  }

  const VectorProgram& program_;
  const command::VectorRun& run_;
  const Target& target_;
  int lane_axis_;
  Dataflow dataflow_;
  std::array<NestVector, 2> extents_;  // outside a sweep, and in one
  std::array<LaneRows, 2> rows_;
  std::array<DataType, kVectorPrimitives> results_{};
  std::array<Variation, kVectorPrimitives> variations_{};
  double slots_ = 0;
  std::int64_t lines_ = 0;
  std::int64_t ragged_runs_ = 0;
  CommandCost cost_;
};

}  // namespace

CommandCost vector_cost(const VectorProgram& program, const command::VectorRun& run,
                        const Target& target) {
  return VectorMeter(program, run, target).measure();
}

}  // namespace vnpu::hw
