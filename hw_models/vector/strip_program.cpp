#include "hw_models/vector/strip_program.hpp"

#include <algorithm>

#include "hw_models/vector/strip_reuse.hpp"
#include "spec/commands/vector_dataflow.hpp"
#include "spec/commands/vector_reduction.hpp"
#include "spec/data_type.hpp"

namespace vnpu::hw {
namespace {

using command::VectorStep;

/// Gives each value a strip of its own.
class StripTranslator {
 public:
  StripTranslator(const VectorProgram& program, const command::VectorRun& run)
      : source_(program), run_(run), dataflow_(trace_dataflow(program.steps, run.lanes)) {
    const bool sweeps = std::ranges::any_of(dataflow_.steps, &StepFlow::in_sweep);
    program_.product = sweeps ? find_product_sweep(program, run, dataflow_) : std::nullopt;
    // Without a sweep to interpret, the lane axis changes no value.
    program_.lanes = sweeps && !program_.product ? run.lanes : Lanes::outer;
    program_.sections.emplace_back().steps.reserve(program.steps.size());
  }

  StripProgram translate() {
    for (int index = 0; index < std::ssize(source_.steps); ++index) {
      if (source_.steps[index].primitive == Primitive::sweep && program_.product) {
        index = translate_product(index, *program_.product);
      } else if (source_.steps[index].primitive == Primitive::sweep) {
        open_sweep(index);
      } else if (source_.steps[index].primitive == Primitive::end_sweep) {
        close_sweep(index);
      } else {
        strips_[index] = translate_step(index);
      }
    }
    return std::move(program_);
  }

 private:
  bool has_inner_lanes() const { return program_.lanes == Lanes::inner; }

  /// check_vector does not bound the functions of a sweep without points, so they are left out.
  bool never_runs() const {
    return program_.sections.back().is_sweep && has_no_points(run_.extent);
  }

  int emit_in(StripSection& section, StripStep step) {
    if (step.result == kNoStrip && step.action != StripAction::store &&
        step.action != StripAction::scatter) {
      step.result = program_.strips++;
    }
    section.steps.push_back(step);
    return step.result;
  }

  int emit(const StripStep& step) { return emit_in(program_.sections.back(), step); }

  int compute(const StripOperation& operation, int a, int b = kNoStrip, int c = kNoStrip) {
    return emit({.inputs = {a, b, c}, .operation = operation});
  }

  int constant(DataType type, std::int64_t bits) {
    const std::int64_t value = type == DataType::mask ? (bits & 0xFF) != 0 : bits;
    program_.constants.push_back({program_.strips, type, value});
    return program_.strips++;
  }

  int add_function(const NestFunction& function) {
    if (never_runs()) {
      return 0;
    }
    const auto found = std::ranges::find(program_.functions, function);
    if (found != program_.functions.end()) {
      return static_cast<int>(found - program_.functions.begin());
    }
    program_.functions.push_back(function);
    return static_cast<int>(program_.functions.size()) - 1;
  }

  std::int64_t add_guards(const VectorStep& step) {
    const std::int64_t guards = never_runs() ? 0 : guards_of(step);
    for (int slot = 0; guards >> slot != 0; ++slot) {
      if ((guards >> slot & 1) != 0) {
        const command::VectorGuard& guard = source_.guards[slot];
        program_.guards[slot] = {add_function(nest_function(guard.origin, guard.step, run_)),
                                 guard.limit};
      }
    }
    return guards;
  }

  /// Returns the step that ends the sweep.
  int translate_product(int start, ProductSweep& product) {
    int end = start;
    for (; source_.steps[end].primitive != Primitive::end_sweep; ++end) {
      if (source_.steps[end].primitive == Primitive::constant) {
        strips_[end] = translate_step(end);
      }
    }
    for (ProductSweep::Factor& factor : product.factors) {
      const VectorStep& load = source_.steps[factor.load];
      const command::VectorStream& stream = source_.streams[load.a];
      factor.function = add_function(nest_function(stream.address, stream.stride, run_));
      factor.guards = add_guards(load);
    }
    strips_[product.reduction] =
        emit({.action = StripAction::sum_products,
              .inputs = {kNoStrip, operand_strip(product.factors[0].load, 1),
                         operand_strip(product.factors[1].load, 1)}});
    return end;
  }

  void open_sweep(int start) {
    sweep_start_ = start;
    for (int index = start; source_.steps[index].primitive != Primitive::end_sweep; ++index) {
      const VectorStep& step = source_.steps[index];
      if (is_reduction(step.primitive)) {
        identities_[index] = constant(step.type, reduction_identity(step.primitive, step.type));
        strips_[index] =
            emit({.action = has_inner_lanes() ? StripAction::start_partials : StripAction::compute,
                  .inputs = {identities_[index], kNoStrip, kNoStrip},
                  .operation = {copy_kernel(step.type)}});
      }
    }
    program_.sections.push_back({.is_sweep = true});
  }

  void close_sweep(int end) {
    program_.sections.emplace_back();
    for (int index = sweep_start_; index < end; ++index) {
      const VectorStep& step = source_.steps[index];
      if (is_reduction(step.primitive) && has_inner_lanes()) {
        strips_[index] = emit({.action = StripAction::fold_partials,
                               .inputs = {strips_[index], kNoStrip, kNoStrip},
                               .operation = arithmetic_operation(step.primitive, step.type),
                               .element_bytes = size_of(step.type)});
      }
    }
  }

  /// NaNs are made canonical only where their bits can be seen.
  int operand_strip(int index, int operand) {
    const int writer = dataflow_.steps[index].inputs[operand];
    if (writer == StepFlow::kNone) {
      return kNoStrip;
    }
    const int strip = strip_for_reader(writer, dataflow_.steps[index].in_sweep);
    const VectorStep& source = source_.steps[writer];
    const bool has_host_nans =
        result_type(source) == DataType::f32 && !moves_bits(source.primitive);
    if (has_host_nans && moves_bits(source_.steps[index].primitive)) {
      return compute(conversion_operation(DataType::f32, DataType::f32), strip);
    }
    return strip;
  }

  int strip_for_reader(int writer, bool in_sweep) {
    const VectorStep& step = source_.steps[writer];
    if (!has_inner_lanes() || !in_sweep || writer > sweep_start_ ||
        step.primitive == Primitive::constant) {
      return strips_[writer];
    }
    return emit_in(program_.sections[program_.sections.size() - 2],
                   {.action = StripAction::spread,
                    .inputs = {strips_[writer], kNoStrip, kNoStrip},
                    .operation = {fill_kernel(result_type(step))},
                    .element_bytes = size_of(result_type(step))});
  }

  int translate_step(int index) {
    const VectorStep& step = source_.steps[index];
    const int a = operand_strip(index, 0);
    const int b = operand_strip(index, 1);
    const int c = operand_strip(index, 2);
    if (is_scatter(step.primitive)) {
      return translate_scatter(step, b, c);
    }
    switch (step.primitive) {
      case Primitive::constant:
        return constant(step.type, step.value);
      case Primitive::index:
        return translate_index(step);
      case Primitive::inside:
        return emit({.action = StripAction::inside, .guards = add_guards(step)});
      case Primitive::load:
        return translate_access(StripAction::load, step, b);
      case Primitive::store:
        return translate_access(StripAction::store, step, b);
      case Primitive::gather:
        return translate_access(StripAction::gather, step, b);
      case Primitive::pick:
        return translate_access(StripAction::pick, step, b, c);
      case Primitive::convert:
        return compute(conversion_operation(static_cast<DataType>(step.value), step.type), a);
      case Primitive::reinterpret:
        return step.type == DataType::mask ? as_mask(a) : compute({copy_kernel(step.type)}, a);
      case Primitive::multiply_add:
        if (step.type == DataType::f32) {
          return compute(arithmetic_operation(step.primitive, step.type), a, b, c);
        }
        return compute(arithmetic_operation(Primitive::add, step.type),
                       compute(arithmetic_operation(Primitive::multiply, step.type), a, b), c);
      default:
        return is_reduction(step.primitive)
                   ? translate_reduction(index, a)
                   : compute(arithmetic_operation(step.primitive, step.type), a, b, c);
    }
  }

  int as_mask(int bytes) {
    return compute(conversion_operation(DataType::u8, DataType::mask), bytes);
  }

  int translate_index(const VectorStep& step) {
    NestVector unit{};
    unit[step.value] = 1;
    const int positions = emit(
        {.action = StripAction::index, .function = add_function(nest_function(0, unit, run_))});
    return compute(conversion_operation(DataType::i64, step.type), positions);
  }

  int translate_access(StripAction action, const VectorStep& step, int b, int c = kNoStrip) {
    const command::VectorStream& stream = source_.streams[step.a];
    const int result =
        emit({.action = action,
              .inputs = {kNoStrip, b, c},
              .operation = {fill_kernel(step.type)},
              .element_bytes = size_of(step.type),
              .function = add_function(nest_function(stream.address, stream.stride, run_)),
              .guards = add_guards(step),
              .table_length = step.value,
              .table_stride = stream.stride[kTableAxis]});
    return step.type == DataType::mask && action != StripAction::store ? as_mask(result) : result;
  }

  int translate_scatter(const VectorStep& step, int data, int indices) {
    const command::VectorStream& stream = source_.streams[step.a];
    StripOperation operation;
    if (step.primitive != Primitive::scatter) {
      operation = arithmetic_operation(repeated_by(step.primitive), step.type);
      if (step.type == DataType::f32 || step.type == DataType::mask) {
        // The result goes straight to memory, so it is made canonical here.
        const DataType from = step.type == DataType::mask ? DataType::u8 : step.type;
        operation.narrow = conversion_kernel(from, step.type);
      }
    }
    program_.scatters = true;
    return emit({.action = StripAction::scatter,
                 .inputs = {kNoStrip, data, indices},
                 .operation = operation,
                 .element_bytes = size_of(step.type),
                 .function = add_function(nest_function(stream.address, stream.stride, run_)),
                 .table_length = step.value,
                 .table_stride = stream.stride[kTableAxis]});
  }

  int translate_reduction(int index, int data) {
    const VectorStep& step = source_.steps[index];
    if (has_inner_lanes() && step.type == DataType::f32) {
      return emit({.action = StripAction::absorb_rows,
                   .result = strips_[index],
                   .inputs = {strips_[index], data, kNoStrip},
                   .operation = {absorbing_kernel(repeated_by(step.primitive))}});
    }
    return emit({.action = has_inner_lanes() ? StripAction::absorb_partials : StripAction::compute,
                 .result = strips_[index],
                 .inputs = {strips_[index], data, identities_[index]},
                 .operation = arithmetic_operation(step.primitive, step.type),
                 .element_bytes = size_of(step.type)});
  }

  const VectorProgram& source_;
  const command::VectorRun& run_;
  Dataflow dataflow_;
  StripProgram program_;
  std::array<int, kVectorPrimitives> strips_{};  // of each step's result
  std::array<int, kVectorPrimitives> identities_{};
  int sweep_start_ = 0;
};

}  // namespace

StripProgram translate_to_strips(const VectorProgram& program, const command::VectorRun& run) {
  StripProgram translated = StripTranslator(program, run).translate();
  reuse_strips(translated);
  return translated;
}

}  // namespace vnpu::hw
