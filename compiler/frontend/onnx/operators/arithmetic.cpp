#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "compiler/frontend/onnx/operators/broadcasting.hpp"
#include "compiler/frontend/onnx/tensor_reader.hpp"

namespace vnpu::compiler {
namespace {

OnnxOperator binary_operator(const char* name, Function function) {
  return {name, 2, 2, kOldBroadcast, "", [function](OnnxNode& node) {
            node.give(node.build.binary(function, node.number_input(0), second_operand(node)));
          }};
}

OnnxOperator bitwise_operator(const char* name, Function function) {
  return {name, 2, 2, kOldBroadcast, "", [function](OnnxNode& node) {
            require_valid(!is_float(node.build.type(node.input(0))),
                          "its inputs must not be floats");
            node.give(node.build.binary(function, node.input(0), second_operand(node)));
          }};
}

OnnxOperator comparison_operator(const char* name, Function function, bool is_swapped = false) {
  return {name, 2, 2, kOldBroadcast, "", [=](OnnxNode& node) {
            node.build.require_same_type(node.input(0), node.input(1));
            node.give(node.build.map({node.input(0), second_operand(node)}, [&](Formulas in) {
              for (Formula& operand : in) {
                operand = operand.type() == DataType::mask ? operand.as(DataType::u8) : operand;
              }
              return is_swapped ? compute(function, in[1], in[0]) : compute(function, in[0], in[1]);
            }));
          }};
}

OnnxOperator unary_operator(const char* name, Function function) {
  return {name, 1, 1, "", "", [function](OnnxNode& node) {
            const bool takes_integers =
                function == Function::negate || function == Function::absolute;
            node.give(node.build.map({takes_integers ? node.number_input(0) : node.float_input(0)},
                                     [&](const Formulas& in) { return compute(function, in[0]); }));
          }};
}

TensorId fold_inputs(const OnnxNode& node, Function function) {
  TensorId result = node.number_input(0);
  for (std::size_t index = 1; index < node.inputs.size(); ++index) {
    result = node.build.binary(function, result, node.input(index));
  }
  return result;
}

OnnxOperator variadic_operator(const char* name, Function function) {
  return {name, 1,  kAnyNumber,
          "",   "", [function](OnnxNode& node) { node.give(fold_inputs(node, function)); }};
}

void import_mean(OnnxNode& node) {
  const auto count = static_cast<double>(node.inputs.size());
  const TensorId divisor = node.build.scalar(node.build.type(node.float_input(0)), count);
  node.give(node.build.binary(Function::divide, fold_inputs(node, Function::add), divisor));
}

void import_mod(OnnxNode& node) {
  node.build.require_same_type(node.number_input(0), node.input(1));
  const bool follows_dividend = node.integer("fmod", 0) != 0;
  node.give(node.build.map({node.input(0), node.input(1)}, [&](const Formulas& in) {
    const Formula rest = compute(Function::remainder, in[0], in[1]);
    if (follows_dividend) {
      return rest;
    }
    const Formula zero = rest.constant(0);
    const Formula has_wrong_sign =
        compute(Function::select, compute(Function::less, in[1], zero),
                compute(Function::less, zero, rest), compute(Function::less, rest, zero));
    return compute(Function::select, has_wrong_sign, rest + in[1], rest);
  }));
}

void import_reciprocal(OnnxNode& node) {
  node.give(node.build.map({node.float_input(0)},
                           [](const Formulas& in) { return in[0].constant(1) / in[0]; }));
}

void import_sign(OnnxNode& node) {
  node.give(node.build.map({node.number_input(0)}, [](const Formulas& in) {
    const Formula zero = in[0].constant(0);
    const Formula positive = compute(Function::less, zero, in[0]).as(zero.type());
    const Formula sign = positive - compute(Function::less, in[0], zero).as(zero.type());
    return is_float(zero.type())
               ? compute(Function::select, compute(Function::equal, in[0], in[0]), sign, in[0])
               : sign;
  }));
}

Formula negation(Formula mask) { return compute(Function::bit_xor, mask, mask.constant(1)); }

void import_not(OnnxNode& node) {
  require_valid(node.build.type(node.input(0)) == DataType::mask, "its input must be BOOL");
  node.give(node.build.map({node.input(0)}, [](const Formulas& in) { return negation(in[0]); }));
}

void import_is_nan(OnnxNode& node) {
  node.give(node.build.map({node.float_input(0)}, [](const Formulas& in) {
    return negation(compute(Function::equal, in[0], in[0]));
  }));
}

void import_is_inf(OnnxNode& node) {
  node.give(node.build.map({node.float_input(0)}, [&](const Formulas& in) {
    // Nothing equals NaN, so it stands for a side that is not to be detected.
    const auto is = [&](const char* side, double sign) {
      using Limits = std::numeric_limits<double>;
      const double value = node.integer(side, 1) != 0 ? Limits::infinity() : Limits::quiet_NaN();
      return compute(Function::equal, in[0], in[0].constant(sign * value));
    };
    return compute(Function::bit_or, is("detect_negative", -1), is("detect_positive", 1));
  }));
}

void import_where(OnnxNode& node) {
  require_valid(node.build.type(node.input(0)) == DataType::mask, "its condition must be BOOL");
  node.build.require_same_type(node.input(1), node.input(2));
  node.give(node.build.map(node.inputs, [](const Formulas& in) {
    return compute(Function::select, in[0], in[1], in[2]);
  }));
}

/// 4-bit values are held in bytes. A mere copy of them would still count as having 4 bits.
void give_cast(OnnxNode& node, DataType type) {
  GraphBuilder& build = node.build;
  const TensorId input = node.input(0);
  const bool widens = build.type(input) == type && build.is_4_bit(input);
  node.give(build.convert(widens ? build.convert(input, DataType::i32) : input, type));
}

void import_cast(OnnxNode& node) {
  const std::int64_t code = node.integer("to");
  if (code == kOnnxDouble) {
    node.build.graph().narrowings.push_back(fmt::format(
        "The cast of '{}' to f64 gives f32.", node.build.graph().tensors[node.input(0)].name));
  }
  give_cast(node, data_type_from_onnx(code));
}

void import_cast_like(OnnxNode& node) {
  node.require_support(!node.build.is_4_bit(node.input(1)), "a cast to 4 bits");
  give_cast(node, node.build.type(node.input(1)));
}

}  // namespace

OnnxOperators arithmetic_operators() {
  return {
      binary_operator("Add", Function::add),
      binary_operator("Sub", Function::subtract),
      binary_operator("Mul", Function::multiply),
      binary_operator("Div", Function::divide),
      variadic_operator("Sum", Function::add),
      variadic_operator("Min", Function::minimum),
      variadic_operator("Max", Function::maximum),
      {"Mean", 1, kAnyNumber, "", "", import_mean},
      {"Mod", 2, 2, "fmod", "", import_mod},
      unary_operator("Neg", Function::negate),
      unary_operator("Abs", Function::absolute),
      unary_operator("Sqrt", Function::square_root),
      unary_operator("Round", Function::round),
      unary_operator("Floor", Function::floor),
      unary_operator("Ceil", Function::ceiling),
      unary_operator("Exp", Function::exp),
      unary_operator("Log", Function::log),
      unary_operator("Tanh", Function::tanh),
      unary_operator("Erf", Function::erf),
      {"Reciprocal", 1, 1, "", "", import_reciprocal},
      {"Sign", 1, 1, "", "", import_sign},
      comparison_operator("Equal", Function::equal),
      comparison_operator("Less", Function::less),
      comparison_operator("LessOrEqual", Function::less_equal),
      comparison_operator("Greater", Function::less, true),
      comparison_operator("GreaterOrEqual", Function::less_equal, true),
      bitwise_operator("And", Function::bit_and),
      bitwise_operator("Or", Function::bit_or),
      bitwise_operator("Xor", Function::bit_xor),
      bitwise_operator("BitwiseAnd", Function::bit_and),
      bitwise_operator("BitwiseOr", Function::bit_or),
      bitwise_operator("BitwiseXor", Function::bit_xor),
      {"Not", 1, 1, "", "", import_not},
      {"IsNaN", 1, 1, "", "", import_is_nan},
      {"IsInf", 1, 1, "detect_negative detect_positive", "", import_is_inf},
      {"Where", 3, 3, "", "", import_where},
      {"Cast", 1, 1, "to",
       "To floats of 16 or 32 bits, integers of 8 to 64 bits and BOOL. DOUBLE gives f32.",
       import_cast},
      {"CastLike", 2, 2, "", "As Cast.", import_cast_like},
  };
}

}  // namespace vnpu::compiler
