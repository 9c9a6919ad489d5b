#include "spec/commands/footprint.hpp"

#include <algorithm>

#include "spec/commands/matrix_rules.hpp"
#include "spec/commands/vector_dataflow.hpp"
#include "spec/commands/vector_nest.hpp"
#include "spec/commands/weight_coding.hpp"
#include "spec/data_type.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu {
namespace {

constexpr std::int64_t kMaxGuardSplits = 1 << 16;
constexpr std::int64_t kParameterWordBytes = 4;  // of a bias or a scale

/// Some points of a loop nest.
struct NestBox {
  NestVector first{};
  NestVector count{};

  [[nodiscard]] bool empty() const {
    return std::ranges::any_of(count, [](std::int64_t extent) { return extent <= 0; });
  }

  [[nodiscard]] std::int64_t at_first(std::int64_t origin, const NestVector& step) const {
    for (int axis = 0; axis < kNestAxes; ++axis) {
      origin = checked_add(origin, checked_multiply(first[axis], step[axis]));
    }
    return origin;
  }
};

/// Narrows a box to where a guard holds, if `axis` is the only one that the guard varies along.
void clip_box(NestBox& box, const command::VectorGuard& guard, int axis) {
  const NestInterval inside = where_guard_holds(
      {0, box.count[axis]}, box.at_first(guard.origin, guard.step), guard.step[axis], guard.limit);
  box.first[axis] += inside.begin;
  box.count[axis] = inside.end - inside.begin;
}

/// Appends boxes that hold exactly those points of `box` where `guard` holds.
void cut_box(NestBox whole, const command::VectorGuard& guard, std::vector<NestBox>& pieces,
             WorkBudget& budget) {
  for (std::vector<NestBox> open{whole}; !open.empty();) {
    if (!budget.spend()) {
      throw InputError("the guards cut the loop nest into too many pieces to follow");
    }
    NestBox box = open.back();
    open.pop_back();
    std::vector<int> varying;
    std::vector<Repetition> sweep;
    for (int axis = 0; axis < kNestAxes; ++axis) {
      if (guard.step[axis] != 0 && box.count[axis] > 1) {
        varying.push_back(axis);
        sweep.push_back({box.count[axis], guard.step[axis]});
      }
    }
    const ByteRange values = Region(box.at_first(guard.origin, guard.step), 1, sweep).bounds();
    const ByteRange allowed{0, guard.limit};
    if (guard.limit <= 0 || !allowed.overlaps(values)) {
      continue;
    }
    if (allowed.contains(values)) {
      pieces.push_back(box);
    } else if (varying.size() == 1) {
      clip_box(box, guard, varying.front());
      pieces.insert(pieces.end(), box.empty() ? 0 : 1, box);
    } else {
      const int axis = std::ranges::min(varying, {}, [&](int each) { return box.count[each]; });
      const std::int64_t half = box.count[axis] / 2;
      open.emplace_back(box).count[axis] = half;
      box.first[axis] += half;
      box.count[axis] -= half;
      open.push_back(box);
    }
  }
}

/// The runs of `run_bytes` that a stream names at the points of `nest` where all guards hold.
std::vector<Region> guarded_regions(const command::VectorStream& stream, std::int64_t run_bytes,
                                    const NestBox& nest,
                                    const std::vector<command::VectorGuard>& guards) {
  if (nest.empty() || run_bytes <= 0) {
    return {};
  }
  std::vector<NestBox> boxes{nest};
  WorkBudget budget(kMaxGuardSplits);
  for (const command::VectorGuard& guard : guards) {
    std::vector<NestBox> pieces;
    for (const NestBox& box : boxes) {
      cut_box(box, guard, pieces, budget);
    }
    boxes = std::move(pieces);
  }
  std::vector<Region> regions;
  for (const NestBox& box : boxes) {
    std::vector<Repetition> axes(kNestAxes);
    for (int axis = 0; axis < kNestAxes; ++axis) {
      axes[axis] = {box.count[axis], stream.stride[axis]};
    }
    regions.emplace_back(box.at_first(stream.address, stream.stride), run_bytes, std::move(axes));
  }
  return regions;
}

class FootprintBuilder {
 public:
  Footprint finish() {
    std::ranges::move(writes_, std::back_inserter(reads_));
    return std::move(reads_);
  }

  void write_on(CoreSet cores) {
    for (Access& write : writes_) {
      write.cores = cores;
    }
  }

  void add(const command::LoadScalar& load) {
    add_runs("element", Space::vtcm, false, load.address, size_of(load.type), {});
  }

  void add(const command::DmaCopy& copy) {
    add_runs("source", copy.source_space, false, copy.source, copy.bytes,
             {{copy.rows, copy.source_row_stride}, {copy.planes, copy.source_plane_stride}});
    add_destination(copy);
  }

  template <typename Transfer>
  void add_destination(const Transfer& transfer) {
    add_runs("destination", transfer.destination_space, true, transfer.destination, transfer.bytes,
             {{transfer.rows, transfer.destination_row_stride},
              {transfer.planes, transfer.destination_plane_stride}});
  }

  void add(const command::MatrixMultiply& multiply) {
    if (has_no_output(multiply)) {
      return;
    }
    add_window(multiply);
    const std::int64_t whole_panels = multiply.columns / kPanelColumns;
    add_panels(multiply, 0, whole_panels, kPanelColumns);
    add_panels(multiply, whole_panels, 1, multiply.columns % kPanelColumns);
    if (multiply.keep == 0) {
      add_runs("output", Space::vtcm, true, multiply.output,
               multiply.columns * size_of(multiply.output_type),
               {{multiply.output_height, multiply.output_row_stride},
                {multiply.output_width, multiply.output_pixel_stride}});
    }
  }

  void add(const command::VectorRun& run, const VectorProgram& program) {
    NestBox swept{.count = run.extent};
    swept.first.at(run.split_axis) = run.first;
    NestBox outer = swept;
    std::fill(outer.count.begin() + kOuterAxes, outer.count.end(), 1);
    bool in_sweep = false;
    for (const command::VectorStep& step : program.steps) {
      if (step.primitive == Primitive::sweep || step.primitive == Primitive::end_sweep) {
        in_sweep = step.primitive == Primitive::sweep;
      } else if (accesses_memory(step.primitive)) {
        add_step(step, program, in_sweep ? swept : outer);
      }
    }
  }

 private:
  void add_runs(const char* operand, Space space, bool is_write, std::int64_t address,
                std::int64_t run_bytes, std::vector<Repetition> axes) {
    if (run_bytes > 0 && std::ranges::find(axes, 0, &Repetition::count) == axes.end()) {
      (is_write ? writes_ : reads_)
          .push_back({operand, space, is_write, Region(address, run_bytes, std::move(axes))});
    }
  }

  /// The window is a guarded stream over output rows, kernel rows, output and kernel columns.
  void add_window(const command::MatrixMultiply& multiply) {
    const std::int64_t row = multiply.input_row_stride;
    const std::int64_t pixel = multiply.input_pixel_stride;
    constexpr const char* kWhat = "the input's window";
    const command::VectorStream stream{
        .address = checked_add(checked_add(multiply.input, -multiply.pad_top * row, kWhat),
                               -multiply.pad_left * pixel, kWhat),
        .stride = {multiply.stride_y * row, multiply.dilation_y * row, multiply.stride_x * pixel,
                   multiply.dilation_x * pixel}};
    const NestBox nest{.count = {multiply.output_height, multiply.kernel_height,
                                 multiply.output_width, multiply.kernel_width, 1, 1, 1, 1, 1, 1}};
    const std::vector<command::VectorGuard> guards{
        {.origin = -multiply.pad_top,
         .limit = multiply.input_height,
         .step = {multiply.stride_y, multiply.dilation_y}},
        {.origin = -multiply.pad_left,
         .limit = multiply.input_width,
         .step = {0, 0, multiply.stride_x, multiply.dilation_x}}};
    const std::int64_t run_bytes = multiply.channels * size_of(multiply.input_type);
    for (Region& region : guarded_regions(stream, run_bytes, nest, guards)) {
      reads_.push_back({"input", Space::vtcm, false, std::move(region)});
    }
  }

  /// The weights and parameters of `panels` panels that have `columns` columns each. The padding of
  /// plain weights need not be written; other strips count whole.
  void add_panels(const command::MatrixMultiply& multiply, std::int64_t first_panel,
                  std::int64_t panels, std::int64_t columns) {
    const std::int64_t channel_bytes = multiply.channels * size_of(multiply.weight_type);
    const std::int64_t whole_lines = channel_bytes / kWeightGroupBytes;
    const auto add_lines = [&](std::int64_t first, std::int64_t lines, std::int64_t group_bytes) {
      add_runs(
          "weights", Space::vtcm, false,
          multiply.weights + first_panel * multiply.weight_panel_stride + first * kWeightLineBytes,
          group_bytes,
          {{columns, kWeightGroupBytes},
           {lines, kWeightLineBytes},
           {multiply.kernel_width, multiply.weight_tap_stride},
           {multiply.kernel_height, multiply.weight_row_stride},
           {panels, multiply.weight_panel_stride}});
    };
    const WeightCoding coding = weight_coding(multiply);
    if (coding.is_plain()) {
      add_lines(0, whole_lines, kWeightGroupBytes);
      add_lines(whole_lines, 1, channel_bytes % kWeightGroupBytes);
    } else {
      add_runs("weights", Space::vtcm, false,
               multiply.weights + first_panel * multiply.weight_panel_stride,
               columns > 0 ? coding.tap_bytes(multiply.channels) : 0,
               {{multiply.kernel_width, multiply.weight_tap_stride},
                {multiply.kernel_height, multiply.weight_row_stride},
                {panels, multiply.weight_panel_stride}});
    }

    const auto add_parameter = [&](std::int64_t word, std::int64_t bytes, bool used) {
      add_runs("parameters", Space::vtcm, false,
               multiply.parameters + first_panel * kPanelParameterBytes +
                   word * kPanelColumns * kParameterWordBytes,
               used ? columns * bytes : 0, {{panels, kPanelParameterBytes}});
    };
    add_parameter(0, kParameterWordBytes, multiply.keep == 0);
    add_parameter(1, kParameterWordBytes,
                  multiply.keep == 0 && multiply.output_type != DataType::i32);
    add_parameter(2, 1, !is_float(multiply.weight_type) && !coding.block_zeros);
  }

  void add_step(const command::VectorStep& step, const VectorProgram& program,
                const NestBox& nest) {
    if (has_strided_table(step.primitive)) {
      add_strided_table(step, program.streams.at(step.a), nest);
      return;
    }
    const bool is_gather = step.primitive == Primitive::gather;
    const bool is_store = step.primitive == Primitive::store;
    std::vector<command::VectorGuard> guards;
    for (int slot = 0; slot < kVectorGuards; ++slot) {
      if (((guards_of(step) >> slot) & 1) != 0) {
        guards.push_back(program.guards[slot]);
      }
    }
    const std::int64_t run_bytes = checked_multiply(size_of(step.type), is_gather ? step.value : 1);
    for (Region& region : guarded_regions(program.streams.at(step.a), run_bytes, nest, guards)) {
      (is_store ? writes_ : reads_)
          .push_back(
              {name_of(step.primitive), Space::vtcm, is_store, std::move(region), is_gather});
    }
  }

  void add_strided_table(const command::VectorStep& step, const command::VectorStream& stream,
                         NestBox nest) {
    if (nest.empty()) {
      return;
    }
    nest.count[kTableAxis] += step.value - 1;
    for (const Region& region : guarded_regions(stream, size_of(step.type), nest, {})) {
      if (step.primitive != Primitive::scatter) {
        reads_.push_back({name_of(step.primitive), Space::vtcm, false, region, true});
      }
      if (is_scatter(step.primitive)) {
        writes_.push_back({name_of(step.primitive), Space::vtcm, true, region, true});
      }
    }
  }

  Footprint reads_;
  Footprint writes_;
};

}  // namespace

Footprint footprint_of(const Command& command, const VectorProgram* staged) {
  FootprintBuilder builder;
  switch (command.opcode) {
    case Opcode::load_scalar:
      builder.add(as<command::LoadScalar>(command));
      break;
    case Opcode::dma_copy:
    case Opcode::dma_send:
      builder.add(copy_of(command));
      builder.write_on(cores_of(command));
      break;
    case Opcode::dma_fill:
      builder.add_destination(as<command::DmaFill>(command));
      break;
    case Opcode::matrix_multiply:
      builder.add(as<command::MatrixMultiply>(command));
      break;
    case Opcode::vector_run:
      builder.add(as<command::VectorRun>(command), *staged);
      break;
    default:
      break;
  }
  return builder.finish();
}

bool touches_memory(Opcode opcode) {
  return opcode == Opcode::load_scalar || is_copy(opcode) || opcode == Opcode::dma_fill ||
         opcode == Opcode::dma_chain || opcode == Opcode::matrix_multiply ||
         opcode == Opcode::vector_run;
}

bool is_ordered_transfer(const Command& command) {
  return (is_copy(command.opcode) && copy_of(command).ordered != 0) ||
         (command.opcode == Opcode::dma_fill && as<command::DmaFill>(command).ordered != 0);
}

}  // namespace vnpu
