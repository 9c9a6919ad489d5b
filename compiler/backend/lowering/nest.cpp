#include "compiler/backend/lowering/nest.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/backend/lowering/peephole.hpp"
#include "compiler/backend/lowering/short_functions.hpp"
#include "compiler/backend/lowering/simplify.hpp"
#include "compiler/backend/lowering/transcendental.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::pair<Function, Primitive> kPrimitiveFunctions[] = {
    {Function::add, Primitive::add},
    {Function::subtract, Primitive::subtract},
    {Function::multiply, Primitive::multiply},
    {Function::divide, Primitive::divide},
    {Function::remainder, Primitive::remainder},
    {Function::minimum, Primitive::minimum},
    {Function::maximum, Primitive::maximum},
    {Function::negate, Primitive::negate},
    {Function::absolute, Primitive::absolute},
    {Function::square_root, Primitive::square_root},
    {Function::round, Primitive::round},
    {Function::floor, Primitive::floor},
    {Function::ceiling, Primitive::ceiling},
    {Function::bit_and, Primitive::bit_and},
    {Function::bit_or, Primitive::bit_or},
    {Function::bit_xor, Primitive::bit_xor},
    {Function::shift_left, Primitive::shift_left},
    {Function::shift_right, Primitive::shift_right},
    {Function::less, Primitive::less},
    {Function::less_equal, Primitive::less_equal},
    {Function::equal, Primitive::equal},
    {Function::select, Primitive::select},
};

Primitive primitive_for(Function function) {
  for (const auto& [known, primitive] : kPrimitiveFunctions) {
    if (known == function) {
      return primitive;
    }
  }
  throw InternalError(fmt::format("function {} has no lowering", static_cast<int>(function)));
}

/// Adding 0 leaves one zero and one NaN. Negative floats then sort as their inverted bits do.
Value build_ordinal(VectorBuilder& code, Value x) {
  const Value bits = code.reinterpret(code.add(x, code.real(0)), DataType::i32);
  const Value sign = code.apply(Primitive::shift_right, bits, code.integer(31));
  const Value flipped = code.apply(Primitive::bit_and, sign, code.integer(INT32_MAX));
  return code.apply(Primitive::bit_xor, bits, flipped);
}

/// The term that gives x, if `term` is 1 / (exp(-x) + 1).
std::optional<int> sigmoid_argument(const std::vector<Term>& terms, const Term& term) {
  const auto operand = [&](const Term& of, int which) -> const Term& {
    return terms[of.operands[which]];
  };
  const auto is_one = [](const Term& one) {
    return one.function == Function::constant && one.real == 1;
  };
  if (term.function != Function::divide || !is_one(operand(term, 0))) {
    return std::nullopt;
  }
  const Term& sum = operand(term, 1);
  if (sum.function != Function::add || !is_one(operand(sum, 1)) ||
      operand(sum, 0).function != Function::exp) {
    return std::nullopt;
  }
  const Term& exponent = operand(operand(sum, 0), 0);
  return exponent.function == Function::negate ? std::optional(exponent.operands[0]) : std::nullopt;
}

/// The argument of an approximated function, in which a product may stand for a slow division.
Value quick_argument(VectorBuilder& code, const std::vector<Term>& terms,
                     const std::vector<Value>& values, int index) {
  const Term& term = terms[index];
  if (term.function != Function::divide || terms[term.operands[1]].function != Function::constant) {
    return values[index];
  }
  return code.multiply(values[term.operands[0]], code.real(1 / terms[term.operands[1]].real));
}

/// The term as a short function of earlier `values`, if it is one.
std::optional<Value> evaluate_shortly(VectorBuilder& code, const std::vector<Term>& terms,
                                      const std::vector<Value>& values, const Term& term) {
  if (const std::optional<int> x = sigmoid_argument(terms, term)) {
    return build_short_sigmoid(code, values[*x]);
  }
  if (term.function == Function::erf) {
    return build_short_erf(code, quick_argument(code, terms, values, term.operands[0]));
  }
  if (term.function == Function::tanh) {
    return build_short_tanh(code, quick_argument(code, terms, values, term.operands[0]));
  }
  return std::nullopt;
}

}  // namespace

Nest::Nest(LoweringContext& context, const View& output)
    : context_(context), axes_of_output_(output.shape.size()) {
  kernel_.axes.reserve(output.shape.size());
  for (const std::int64_t output_axis : order_of(output)) {
    axes_of_output_[output_axis] = static_cast<int>(kernel_.axes.size());
    kernel_.axes.push_back({.extent = output.shape[output_axis]});
  }
  kernel_.output = aligned(output);
}

void Nest::make_column(std::int64_t output_axis) {
  kernel_.axes[axis(output_axis)].role = AxisRole::column;
}

int Nest::add_reduced_axis(std::int64_t extent) {
  kernel_.axes.push_back({.extent = extent, .role = AxisRole::reduced});
  return static_cast<int>(kernel_.axes.size()) - 1;
}

Access Nest::aligned(const View& view) const {
  const std::int64_t missing_axes = std::ssize(axes_of_output_) - view.rank();
  Access access = view.access({});
  access.dimensions.reserve(view.rank());
  for (int i = 0; i < view.rank(); ++i) {
    if (view.shape[i] > 1) {
      access.dimensions.push_back(view.dimension(i, {{axis(missing_axes + i)}}));
    }
  }
  return access;
}

int Nest::add_input(Access access) {
  kernel_.inputs.push_back(std::move(access));
  return static_cast<int>(kernel_.inputs.size()) - 1;
}

bool Nest::is_padded(int input) const { return has_padding(kernel_.inputs[input], kernel_.axes); }

Value Nest::load(int input, std::int64_t padding) {
  const DataType type = kernel_.inputs[input].type;
  return code_.load(input, type, is_padded(input) ? code_.bits(type, padding) : Value{});
}

Value Nest::evaluate(const Expression& expression, std::span<const Value> inputs,
                     Accuracy accuracy) {
  std::vector<Value> values;
  for (const Term& term : expression.terms) {
    if (accuracy == Accuracy::f16) {
      if (const auto value = evaluate_shortly(code_, expression.terms, values, term)) {
        values.push_back(*value);
        continue;
      }
    }
    std::array<Value, 3> operands;
    std::ranges::transform(term.operands, operands.begin(),
                           [&](int operand) { return operand < 0 ? Value{} : values[operand]; });
    values.push_back(term.function == Function::input
                         ? code_.convert(inputs[term.integer], term.type)
                         : evaluate_term(term, operands));
  }
  return values.empty() ? inputs[0] : values.back();
}

Value Nest::evaluate_term(const Term& term, const std::array<Value, 3>& operands) {
  const auto [a, b, c] = operands;
  switch (term.function) {
    case Function::constant:
      return is_float(term.type) ? code_.convert(code_.real(term.real), term.type)
                                 : code_.bits(term.type, term.integer);
    case Function::lookup:
      return look_up(term, a);
    case Function::ordinal:
      return build_ordinal(code_, a);
    case Function::convert:
      return code_.convert(a, term.type);
    case Function::exp:
      return build_exp(code_, a);
    case Function::log:
      return build_log(code_, a);
    case Function::tanh:
      return build_tanh(code_, a);
    case Function::erf:
      return build_erf(code_, a);
    case Function::power:
      return build_power(code_, a, b);
    default:
      return code_.apply(primitive_for(term.function), a, b, c);
  }
}

Value Nest::look_up(const Term& term, Value key) {
  const std::int64_t length = std::ssize(term.table) / size_of(term.type);
  const View table = context_.constant(fmt::format("table {}", kernel_.inputs.size()), term.type,
                                       {length}, term.table.data());
  Value index = code_.convert(key, DataType::i32);
  if (const std::int64_t lowest = range_of(key.type).lowest; key.type == DataType::i8) {
    index = code_.subtract(index, code_.bits(DataType::i32, lowest));
  }
  const int input = add_input(table.access({table.dimension(0, {}, 0, length)}));
  return code_.gather(input, term.type, index, length);
}

void Nest::finish(Value result) {
  code_.store(kernel_.output_access(), code_.convert(result, kernel_.output.type));
  finish();
}

void Nest::finish() {
  VectorWork work = std::move(code_).finish();
  shorten_program(work);
  kernel_.work = std::move(work);
  simplify_nest(kernel_);
  context_.add_kernel(std::move(kernel_));
}

void copy_view(LoweringContext& context, const View& source, const View& destination) {
  Nest nest(context, destination);
  nest.finish(nest.load(nest.aligned(source)));
}

View rearranged(LoweringContext& context, const View& source, const AxisOrder& order) {
  View copy = context.temporary(source.type, source.shape, order);
  copy_view(context, source, copy);
  return copy;
}

}  // namespace vnpu::compiler
