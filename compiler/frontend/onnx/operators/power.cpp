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

TensorId power_of_integers(GraphBuilder& build, TensorId base, TensorId exponent) {
  const TensorId whole = build.map({base, exponent}, [](const Formulas& in) {
    return whole_power(in[0], in[1].as(DataType::i64));
  });
  if (!is_float(build.type(exponent))) {
    return whole;
  }
  return build.map({base, exponent, whole}, [](const Formulas& in) {
    const Formula is_whole = compute(Function::equal, compute(Function::floor, in[1]), in[1]);
    return compute(Function::select, is_whole, in[2], real_power(in).as(in[2].type()));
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
    node.give(build.map({base}, [](const Formulas& in) {
      const DataType type = in[0].type();
      return whole_square_root(size_of(type) == 8 ? in[0] : in[0].as(DataType::i64)).as(type);
    }));
  } else {
    node.require_support(power == std::floor(power),
                         fmt::format("raising integers to the power {}", power));
    node.give(power_of_integers(build, base, exponent));
  }
}

}  // namespace

OnnxOperators power_operators() {
  return {{"Pow", 2, 2, kOldBroadcast,
           "A whole power of an integer is exact, and so is a constant one of 0.5. Other constant "
           "fractions are refused; one that is given at run time is computed in f32.",
           import_pow}};
}

}  // namespace vnpu::compiler
