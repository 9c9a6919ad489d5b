// Built from exact primitives, so the NPU and the reference agree to the bit.

#include <cmath>
#include <numbers>

#include "compiler/onnx/operator.hpp"

namespace vnpu::compiler {
namespace {

/// sin(x + quarter_turns x pi / 2), for 0 or 1 quarter turns.
Formula shifted_sine(Formula x, int quarter_turns) {
  // x = n x pi / 2 + rest, with n even for the sine and odd for the cosine.
  const Formula half_turns =
      compute(Function::round, (x * std::numbers::inv_pi) + (0.5 * quarter_turns));
  const Formula n = (half_turns * 2) - quarter_turns;
  // Cody and Waite's reduction: pi / 2 in parts so short that their products with n are exact.
  Formula rest = x;
  double missing = std::numbers::pi / 2;
  for (const double unit : {0x1p-7, 0x1p-16, 0x1p-25, 0x1p-60}) {
    const auto part = static_cast<float>(std::round(missing / unit) * unit);
    rest = rest - (n * part);
    missing -= part;
  }
  // Taylor's series to the 13th power, which is within 1e-9 up to pi / 2.
  const Formula square = rest * rest;
  Formula series = x.constant(1);
  for (int power = 13; power > 1; power -= 2) {
    series = (series * square * (-1.0 / (power * (power - 1)))) + 1;
  }
  const Formula parity =
      compute(Function::absolute, compute(Function::remainder, half_turns, x.constant(2)));
  return rest * series * ((parity * -2) + 1);
}

Formula half_exp(Formula x) { return compute(Function::exp, x - std::numbers::ln2); }

Formula hyperbolic_cosine(Formula x) { return half_exp(x) + half_exp(-x); }

OnnxOperator function_operator(const char* name, const char* constraint,
                               Formula (*function)(Formula)) {
  return {name, 1, 1, "", constraint, [function](OnnxNode& node) {
            node.give(node.build.map({node.float_input(0)},
                                     [&](const Formulas& in) { return function(in[0]); }));
          }};
}

}  // namespace

OnnxOperators trigonometric_operators() {
  constexpr const char* kRange = "Beyond 100,000 radians the error is that of rounding the input.";
  return {
      function_operator("Sin", kRange, [](Formula x) { return shifted_sine(x, 0); }),
      function_operator("Cos", kRange, [](Formula x) { return shifted_sine(x, 1); }),
      function_operator("Tan", kRange,
                        [](Formula x) { return shifted_sine(x, 0) / shifted_sine(x, 1); }),
      function_operator("Cosh", "", hyperbolic_cosine),
      function_operator(
          "Sinh", "", [](Formula x) { return compute(Function::tanh, x) * hyperbolic_cosine(x); }),
  };
}

}  // namespace vnpu::compiler
