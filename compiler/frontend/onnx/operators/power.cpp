// Pow. Integers are raised in integers wherever the power is a whole number.

#include <fmt/core.h>

#include <cmath>

#include "compiler/frontend/onnx/operators/broadcasting.hpp"
#include "compiler/frontend/onnx/operators/reduction.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/shape.hpp"

namespace vnpu::compiler {
namespace {

/// Any larger power of an integer overflows, unless the base is 0, 1 or -1.
constexpr int kExponentBits = 6;

/// By squaring, so that it is exact wherever it does not overflow.
Formula whole_power(Formula base, Formula exponent) {
  constexpr int kLargest = (1 << kExponentBits) - 1;
  const auto has_bits = [](Formula value, int bits) {
    return compute(Function::bit_and, value, value.constant(bits));
  };
  const Formula is_small = compute(Function::equal, has_bits(exponent, kLargest), exponent);
  const Formula steps =
      compute(Function::select, is_small, exponent, has_bits(exponent, 1) + (kLargest - 1));
  const Formula is_negative = compute(Function::less, exponent, exponent.constant(0));
  Formula factor = compute(Function::select, is_negative, base.constant(1) / base, base);
  Formula result = base.constant(1);
  for (int bit = 0; bit < kExponentBits; ++bit) {
    result = compute(Function::select, has_bits(steps, 1 << bit).as(DataType::mask),
                     result * factor, result);
    factor = factor * factor;
  }
  return result;
}

Formula real_power(const Formulas& in) {
  return compute(Function::power, in[0].as(DataType::f32), in[1].as(DataType::f32));
}

Formula is_whole_number(Formula value) {
  return compute(Function::equal, compute(Function::floor, value), value);
}

TensorId whole_powers(GraphBuilder& build, TensorId base, TensorId exponent) {
  return build.map({base, exponent},
                   [](const Formulas& in) { return whole_power(in[0], in[1].as(DataType::i64)); });
}

TensorId whole_square_roots(GraphBuilder& build, TensorId values) {
  return build.map({values}, [](const Formulas& in) {
    const DataType type = in[0].type();
    return whole_square_root(size_of(type) == 8 ? in[0] : in[0].as(DataType::i64)).as(type);
  });
}

/// Rounded toward zero, but a result within f32's error of a whole number is that number.
Formula truncated_real_power(const Formulas& in) {
  const Formula real = real_power(in);
  const Formula nearest = compute(Function::round, real);
  const Formula is_near = compute(Function::less, compute(Function::absolute, real - nearest),
                                  compute(Function::absolute, real) * 0x1p-19);
  return compute(Function::select, is_near, nearest, real).as(in[0].type());
}

/// Integers to an exponent that may have a fraction. A square to a multiple of 0.5 is a whole power
/// of its root.
TensorId fractional_powers(GraphBuilder& build, TensorId base, TensorId exponent) {
  build.graph().narrowings.push_back(fmt::format(
      "Node '{}' may raise integers to a fraction, and then computes in f32.", build.node_name()));
  const TensorId root = whole_square_roots(build, base);
  const TensorId of_root = build.map({root, exponent}, [](const Formulas& in) {
    return whole_power(in[0], (in[1] * 2).as(DataType::i64));
  });
  const TensorId suits_root = build.map({base, exponent, root}, [](const Formulas& in) {
    const Formula is_square = compute(Function::equal, in[2] * in[2], in[0]);
    return compute(Function::bit_or, compute(Function::equal, in[1], in[1].constant(0.5)),
                   compute(Function::bit_and, is_square, is_whole_number(in[1] * 2)));
  });
  return build.map({exponent, whole_powers(build, base, exponent), suits_root, of_root,
                    build.map({base, exponent}, truncated_real_power)},
                   [](const Formulas& in) {
                     return compute(Function::select, is_whole_number(in[0]), in[1],
                                    compute(Function::select, in[2], in[3], in[4]));
                   });
}

void import_pow(OnnxNode& node) {
  GraphBuilder& build = node.build;
  const TensorId base = node.number_input(0);
  const TensorId exponent = second_operand(node);
  const bool is_plain = build.is_known(exponent) && element_count(build.shape(exponent)) == 1 &&
                        build.rank(exponent) <= build.rank(base);
  const float power =
      is_plain ? reals_of(build.value(build.convert(exponent, DataType::f32)))[0] : 0;
  if (power == 2 || power == 3) {
    node.give(build.map({base}, [&](const Formulas& in) {
      return power == 2 ? in[0] * in[0] : in[0] * in[0] * in[0];
    }));
  } else if (is_float(build.type(base))) {
    node.give(build.map({base, exponent}, real_power));
  } else if (power == 0.5F) {
    node.give(whole_square_roots(build, base));
  } else if (!is_float(build.type(exponent)) || (is_plain && power == std::floor(power))) {
    node.give(whole_powers(build, base, exponent));
  } else {
    node.give(fractional_powers(build, base, exponent));
  }
}

}  // namespace

OnnxOperators power_operators() {
  return {{"Pow", 2, 2, kOldBroadcast,
           "For an integer, a whole power and a square root are exact, and so is a square to any "
           "multiple of 0.5. Other fractions are computed in f32, and the report says so.",
           import_pow}};
}

}  // namespace vnpu::compiler
