#include "spec/commands/vector_dataflow.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <tuple>

#include "spec/commands/vector_program.hpp"
#include "spec/data_type.hpp"

namespace vnpu {
namespace {

using command::VectorStep;

/// The type that each of a, b and c is read as; nothing where it is not read as a register.
using OperandTypes = std::array<std::optional<DataType>, 3>;

OperandTypes operand_types(const VectorStep& step) {
  using enum Primitive;
  const DataType type = step.type;
  if (has_strided_table(step.primitive)) {
    return {std::nullopt, type, DataType::i32};
  }
  switch (step.primitive) {
    case constant:
    case index:
    case inside:
    case sweep:
    case end_sweep:
      return {};
    case load:
      return step.value == 0 ? OperandTypes{} : OperandTypes{std::nullopt, type};
    case store:
      return {std::nullopt, type};
    case gather:
      return {std::nullopt, DataType::i32};
    case convert:
    case reinterpret:
      return {static_cast<DataType>(step.value)};
    case negate:
    case absolute:
    case square_root:
    case round:
    case floor:
    case ceiling:
      return {type};
    case multiply_add:
      return {type, type, type};
    case select:
      return {DataType::mask, type, type};
    default:
      return is_reduction(step.primitive) ? OperandTypes{type} : OperandTypes{type, type};
  }
}

bool writes_register(Primitive primitive) {
  return primitive != Primitive::store && primitive != Primitive::sweep &&
         primitive != Primitive::end_sweep && !is_scatter(primitive);
}

std::string check_step_type(const VectorStep& step) {
  using enum Primitive;
  const bool is_mask = step.type == DataType::mask;
  switch (step.primitive) {
    case add:
    case subtract:
    case multiply:
    case multiply_add:
    case divide:
    case remainder:
    case negate:
    case absolute:
    case reduce_add:
    case reduce_multiply:
    case scatter_add:
    case scatter_multiply:
      return is_mask ? "it takes integers and floats: convert the mask first" : "";
    case square_root:
    case round:
    case floor:
    case ceiling:
      return is_float(step.type) ? "" : "it takes only floats";
    case bit_and:
    case bit_or:
    case bit_xor:
      return is_float(step.type) ? "it takes integers and masks: reinterpret the float first" : "";
    case shift_left:
    case shift_right:
      return is_float(step.type) || is_mask ? "it takes only integers" : "";
    default:
      return {};
  }
}

std::string check_within(const char* what, std::int64_t value, std::int64_t lowest,
                         std::int64_t highest) {
  if (value < lowest || value > highest) {
    return fmt::format("{} is {}, but must be from {} to {}", what, value, lowest, highest);
  }
  return {};
}

std::string check_step_value(const VectorStep& step) {
  if (step.primitive == Primitive::gather || has_strided_table(step.primitive)) {
    return check_within("the table's length", step.value, 1,
                        std::numeric_limits<std::int32_t>::max());
  }
  switch (step.primitive) {
    case Primitive::index:
      return check_within("the axis", step.value, 0, kNestAxes - 1);
    case Primitive::convert:
    case Primitive::reinterpret:
      return check_within("the source type", step.value, 0, static_cast<int>(DataType::mask));
    default:
      return check_within("the set of guards", guards_of(step), 0, (1 << kVectorGuards) - 1);
  }
}

std::string check_step_fields(const VectorStep& step) {
  std::string error = check_step_type(step);
  if (error.empty()) {
    error = check_step_value(step);
  }
  if (error.empty() && accesses_memory(step.primitive)) {
    error = check_within("the stream", step.a, 0, kVectorStreams - 1);
  }
  if (error.empty() && writes_register(step.primitive)) {
    error = check_within("register d", step.d, 0, kVectorRegisters - 1);
  }
  if (error.empty() && step.primitive == Primitive::reinterpret) {
    const auto source = static_cast<DataType>(step.value);
    if (size_of(source) != size_of(step.type)) {
      error = fmt::format("its source type {} has another size", name_of(source));
    }
  }
  return error;
}

/// Follows which step last wrote each register.
class DataflowTracer {
 public:
  DataflowTracer(std::span<const VectorStep> steps, Lanes lanes) : steps_(steps), lanes_(lanes) {
    writers_.fill(StepFlow::kNone);
  }

  std::string trace(std::size_t index, StepFlow& flow) {
    const VectorStep& step = steps_[index];
    flow.in_sweep = sweep_.has_value();
    if (step.primitive == Primitive::sweep) {
      return open_sweep(index);
    }
    if (step.primitive == Primitive::end_sweep) {
      return close_sweep();
    }
    if (is_reduction(step.primitive) && !sweep_) {
      return "a reduction must be within a sweep";
    }
    const OperandTypes types = operand_types(step);
    const std::array registers{step.a, step.b, step.c};
    for (std::size_t operand = 0; operand < types.size(); ++operand) {
      if (const auto type = types[operand]) {
        if (std::string error = check_read(registers[operand], *type); !error.empty()) {
          return error;
        }
        flow.inputs[operand] = writers_[registers[operand]];
      }
    }
    if (writes_register(step.primitive)) {
      writers_[step.d] = static_cast<int>(index);
    }
    return {};
  }

 private:
  struct SweepWrites {
    std::array<bool, kVectorRegisters> temporary{};
    std::array<bool, kVectorRegisters> reduced{};
  };

  std::string open_sweep(std::size_t start) {
    if (sweep_) {
      return "sweeps do not nest";
    }
    SweepWrites& writes = sweep_.emplace();
    for (std::size_t index = start + 1; index < steps_.size(); ++index) {
      const VectorStep& step = steps_[index];
      if (step.primitive == Primitive::end_sweep) {
        return {};
      }
      if (!writes_register(step.primitive)) {
        continue;
      }
      const bool reduces = is_reduction(step.primitive);
      if (writes.reduced[step.d] || (reduces && writes.temporary[step.d])) {
        return fmt::format("v{} holds a reduction, so no other step of the sweep may write it",
                           step.d);
      }
      (reduces ? writes.reduced : writes.temporary)[step.d] = true;
      writers_[step.d] = reduces ? static_cast<int>(index) : StepFlow::kNone;
    }
    return "it has no end_sweep";
  }

  std::string close_sweep() {
    if (!sweep_) {
      return "no sweep is open";
    }
    for (std::size_t number = 0; number < writers_.size(); ++number) {
      if (sweep_->temporary[number]) {
        writers_[number] = StepFlow::kNone;
      }
    }
    sweep_.reset();
    return {};
  }

  std::string check_read(std::int64_t number, DataType type) const {
    if (number >= kVectorRegisters) {
      return check_within("a source register", number, 0, kVectorRegisters - 1);
    }
    const int writer = writers_[number];
    if (writer == StepFlow::kNone) {
      return fmt::format("it reads v{}, which is unset here", number);
    }
    if (sweep_ && sweep_->reduced[number] && lanes_ == Lanes::inner) {
      return fmt::format("it reads the running reduction v{}, which needs outer lanes", number);
    }
    if (const DataType written = result_type(steps_[writer]); written != type) {
      return fmt::format("it reads v{} as {}, but step {} wrote it as {}", number, name_of(type),
                         writer, name_of(written));
    }
    return {};
  }

  std::span<const VectorStep> steps_;
  Lanes lanes_;
  std::array<int, kVectorRegisters> writers_{};
  std::optional<SweepWrites> sweep_;
};

Dataflow trace_afresh(std::span<const VectorStep> steps, Lanes lanes) {
  const auto failure = [&](std::size_t index, const std::string& error) {
    return Dataflow{.error = describe_step(steps, index) + ": " + error};
  };
  // Fields come first, since a sweep looks ahead at the registers of its steps.
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (const std::string error = check_step_fields(steps[index]); !error.empty()) {
      return failure(index, error);
    }
  }
  Dataflow dataflow{.steps = std::vector<StepFlow>(steps.size())};
  DataflowTracer tracer(steps, lanes);
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (const std::string error = tracer.trace(index, dataflow.steps[index]); !error.empty()) {
      return failure(index, error);
    }
  }
  return dataflow;
}

}  // namespace

std::int64_t guards_of(const VectorStep& step) {
  const bool guarded = step.primitive == Primitive::inside || step.primitive == Primitive::load ||
                       step.primitive == Primitive::store;
  return guarded ? step.value : 0;
}

DataType result_type(const VectorStep& step) {
  const bool tests = step.primitive == Primitive::inside || step.primitive == Primitive::less ||
                     step.primitive == Primitive::less_equal || step.primitive == Primitive::equal;
  return tests ? DataType::mask : step.type;
}

std::string describe_step(std::span<const VectorStep> steps, std::size_t index) {
  return fmt::format("step {} ({} {})", index, name_of(steps[index].primitive),
                     name_of(steps[index].type));
}

// The parts of a split command have the same steps, and so have the bands of a layer. Each is
// checked, timed and run.
Dataflow trace_dataflow(std::span<const VectorStep> steps, Lanes lanes) {
  struct Traced {
    std::vector<VectorStep> steps;
    Lanes lanes{};
    Dataflow dataflow;
  };
  thread_local std::array<Traced, 8> recent;  // the last to be used is first
  const auto fields = [](const VectorStep& step) {
    return std::tie(step.primitive, step.type, step.d, step.a, step.b, step.c, step.value);
  };
  auto found = std::ranges::find_if(recent, [&](const Traced& traced) {
    return traced.lanes == lanes && std::ranges::equal(steps, traced.steps, {}, fields, fields);
  });
  if (found == recent.end()) {
    *--found = {{steps.begin(), steps.end()}, lanes, trace_afresh(steps, lanes)};
  }
  std::rotate(recent.begin(), found, found + 1);
  return recent.front().dataflow;
}

}  // namespace vnpu
