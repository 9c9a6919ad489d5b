// The circular functions are built from exact primitives, so the NPU and the reference agree to the
// bit.

#include <cmath>
#include <numbers>

#include "compiler/frontend/onnx/operator.hpp"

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

Formula root_of(Formula x) { return compute(Function::square_root, x); }

/// f(x) for an odd function, from f(|x|).
Formula with_sign_of(Formula x, Formula size) {
  return compute(Function::select, compute(Function::less, x, x.constant(0)), -size, size);
}

Formula arc_tangent(Formula x) {
  const Formula size = compute(Function::absolute, x);
  const Formula is_steep = compute(Function::less, size.constant(1), size);
  Formula slope = compute(Function::select, is_steep, size.constant(1) / size, size);
  // Halving the angle twice leaves a slope below 0.2, where six terms of the series are enough.
  for (int halving = 0; halving < 2; ++halving) {
    slope = slope / (root_of((slope * slope) + 1) + 1);
  }
  const Formula square = slope * slope;
  Formula series = x.constant(1.0 / 11);
  for (int power = 9; power > 0; power -= 2) {
    series = x.constant(1.0 / power) - (series * square);
  }
  const Formula angle = slope * series * 4;
  return with_sign_of(
      x, compute(Function::select, is_steep, x.constant(std::numbers::pi / 2) - angle, angle));
}

/// Kahan's correction for the rounding of 1 + x.
Formula log_of_one_plus(Formula x) {
  const Formula sum = x + 1;
  const Formula kept = sum - 1;
  const Formula logarithm = compute(Function::log, sum);
  const Formula corrected = compute(Function::select, compute(Function::equal, kept, x.constant(0)),
                                    x, logarithm * (x / kept));
  return compute(Function::select, compute(Function::less, x, x.constant(0x1p24)), corrected,
                 logarithm);
}

Formula exp_less_one(Formula x) {
  const Formula half = compute(Function::tanh, x * 0.5);
  return compute(Function::select, compute(Function::less, x, x.constant(1)),
                 (half * 2) / (-half + 1), compute(Function::exp, x) - 1);
}

/// Both area functions come to log(2 x), and would overflow on the way to it.
Formula unless_huge(Formula x, Formula otherwise) {
  return compute(Function::select, compute(Function::less, x.constant(0x1p24), x),
                 compute(Function::log, x) + std::numbers::ln2, otherwise);
}

Formula area_sine(Formula x) {
  const Formula size = compute(Function::absolute, x);
  const Formula inverse = x.constant(1) / size;
  return with_sign_of(
      x, unless_huge(
             size, log_of_one_plus(size + (size / (inverse + root_of((inverse * inverse) + 1))))));
}

Formula area_tangent(Formula x) {
  const Formula size = compute(Function::absolute, x);
  return with_sign_of(x, log_of_one_plus((size * 2) / (-size + 1)) * 0.5);
}

OnnxOperator function_operator(const char* name, const char* constraint,
                               Formula (*function)(Formula)) {
  return {name, 1, 1, "", constraint, [function](OnnxNode& node) {
            node.give(node.build.map({node.float_input(0)},
                                     [&](const Formulas& in) { return function(in[0]); }));
          }};
}

/// A function of an angle, of which 16 bits would keep little but the whole turns.
OnnxOperator circular_operator(const char* name, Formula (*function)(Formula)) {
  OnnxOperator entry = function_operator(
      name, "Beyond 100,000 radians, the error is as large as the rounding error of the input.",
      function);
  entry.import = [apply = entry.import](OnnxNode& node) {
    node.build.graph().tensors[node.float_input(0)].stays_wide = true;
    apply(node);
  };
  return entry;
}

}  // namespace

OnnxOperators trigonometric_operators() {
  return {
      circular_operator("Sin", [](Formula x) { return shifted_sine(x, 0); }),
      circular_operator("Cos", [](Formula x) { return shifted_sine(x, 1); }),
      circular_operator("Tan", [](Formula x) { return shifted_sine(x, 0) / shifted_sine(x, 1); }),
      function_operator("Atan", "", arc_tangent),
      function_operator("Asin", "",
                        [](Formula x) { return arc_tangent(x / root_of((-x + 1) * (x + 1))); }),
      function_operator("Acos", "",
                        [](Formula x) { return arc_tangent(root_of((-x + 1) / (x + 1))) * 2; }),
      function_operator("Asinh", "", area_sine),
      function_operator("Acosh", "",
                        [](Formula x) {
                          return unless_huge(
                              x, log_of_one_plus((x - 1) + (root_of(x - 1) * root_of(x + 1))));
                        }),
      function_operator("Atanh", "", area_tangent),
      function_operator("Log1p", "", log_of_one_plus),
      function_operator("Expm1", "", exp_less_one),
      function_operator("Cosh", "", hyperbolic_cosine),
      function_operator(
          "Sinh", "", [](Formula x) { return compute(Function::tanh, x) * hyperbolic_cosine(x); }),
  };
}

}  // namespace vnpu::compiler
