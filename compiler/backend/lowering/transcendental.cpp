#include "compiler/backend/lowering/transcendental.hpp"

#include <bit>
#include <initializer_list>
#include <limits>
#include <numbers>

// Each value is built in a statement of its own, or beside constants alone: C++ does not order the
// evaluation of arguments, and programs must not depend on the compiler that built vnpu.

namespace vnpu::compiler {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNotANumber = std::numeric_limits<float>::quiet_NaN();
constexpr int kMantissaBits = 23;
constexpr int kExponentBias = 127;

/// x times a polynomial in x squared.
Value odd_polynomial(VectorBuilder& code, Value x, std::initializer_list<double> coefficients) {
  return code.multiply(code.polynomial(code.multiply(x, x), coefficients), x);
}

Value power_of_two(VectorBuilder& code, Value exponent) {
  const Value biased = code.add(exponent, code.integer(kExponentBias));
  return code.reinterpret(code.apply(Primitive::shift_left, biased, code.integer(kMantissaBits)),
                          DataType::f32);
}

/// `special` where x is below `bound`, else `value`.
Value where_less(VectorBuilder& code, Value x, float bound, Value special, Value value) {
  return code.select(code.less(x, code.real(bound)), special, value);
}

Value where_equal(VectorBuilder& code, Value x, float match, float special, Value value) {
  const Value matches = code.equal(x, code.real(match));
  return code.select(matches, code.real(special), value);
}

}  // namespace

Value build_exp(VectorBuilder& code, Value x) {
  // x = n ln 2 + r. ln 2 is in two parts, the first so short that its product with n is exact.
  constexpr double kLn2Head = 355.0 / 512;
  const Value bounded = code.clamp(x, -105, 89);
  const Value n =
      code.apply(Primitive::round, code.multiply(bounded, code.real(std::numbers::log2e_v<float>)));
  Value r = code.multiply_add(n, code.real(-kLn2Head), bounded);
  r = code.multiply_add(n, code.real(static_cast<float>(kLn2Head - std::numbers::ln2)), r);
  Value result =
      code.polynomial(r, {1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 1.0 / 2, 1, 1});
  // 2^n in two factors, which reach the subnormals and infinity.
  const Value whole = code.convert(n, DataType::i32);
  const Value half = code.apply(Primitive::shift_right, whole, code.integer(1));
  result = code.multiply(result, power_of_two(code, half));
  return code.multiply(result, power_of_two(code, code.subtract(whole, half)));
}

Value build_log(VectorBuilder& code, Value x) {
  constexpr int kLift = 24;  // brings a subnormal into the normal range
  const Value subnormal = code.less(x, code.real(std::numeric_limits<float>::min()));
  const Value lifted = code.select(subnormal, code.multiply(x, code.real(1 << kLift)), x);
  // x = m 2^e with m from sqrt(1/2) to sqrt(2), and log m = 2 artanh((m - 1) / (m + 1)).
  const Value bits = code.reinterpret(lifted, DataType::i32);
  const Value shifted = code.subtract(
      bits, code.integer(std::bit_cast<std::int32_t>(std::numbers::sqrt2_v<float> / 2)));
  const Value shift = code.integer(kMantissaBits);
  Value e = code.apply(Primitive::shift_right, shifted, shift);
  const Value m = code.reinterpret(code.subtract(bits, code.apply(Primitive::shift_left, e, shift)),
                                   DataType::f32);
  e = code.select(subnormal, code.subtract(e, code.integer(kLift)), e);
  const Value one = code.real(1);
  const Value numerator = code.subtract(m, one);
  const Value s = code.divide(numerator, code.add(m, one));
  const Value log_m = odd_polynomial(code, s, {2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2});
  const Value exponent = code.convert(e, DataType::f32);
  Value result = code.multiply_add(exponent, code.real(std::numbers::ln2_v<float>), log_m);

  result = where_less(code, x, kInfinity, result, x);
  result = where_less(code, x, 0, code.real(kNotANumber), result);
  return where_equal(code, x, 0, -kInfinity, result);
}

Value build_tanh(VectorBuilder& code, Value x) {
  const Value grown = build_exp(code, code.add(x, x));
  const Value one = code.real(1);
  const Value denominator = code.add(grown, one);
  const Value far = code.subtract(one, code.divide(code.real(2), denominator));
  // That form cancels near zero, where the Taylor series is quick.
  const Value near = odd_polynomial(
      code, x,
      {21844.0 / 6081075, -1382.0 / 155925, 62.0 / 2835, -17.0 / 315, 2.0 / 15, -1.0 / 3, 1});
  return where_less(code, code.apply(Primitive::absolute, x), 0.45F, near, far);
}

Value build_erf(VectorBuilder& code, Value x) {
  // Abramowitz and Stegun, formula 7.1.26, whose absolute error is 1.5e-7.
  const Value magnitude = code.apply(Primitive::absolute, x);
  const Value one = code.real(1);
  const Value t = code.divide(one, code.multiply_add(magnitude, code.real(0.3275911F), one));
  const Value series = code.multiply(
      code.polynomial(t, {1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592}), t);
  const Value bell = build_exp(code, code.apply(Primitive::negate, code.multiply(x, x)));
  Value far = code.subtract(one, code.multiply(series, bell));
  far = where_less(code, x, 0, code.apply(Primitive::negate, far), far);

  constexpr double kGain = 2 * std::numbers::inv_sqrtpi;
  const Value near = odd_polynomial(code, x,
                                    {-kGain / 75600, kGain / 9360, -kGain / 1320, kGain / 216,
                                     -kGain / 42, kGain / 10, -kGain / 3, kGain});
  return where_less(code, magnitude, 0.75F, near, far);
}

Value build_power(VectorBuilder& code, Value base, Value exponent) {
  const Value magnitude = code.apply(Primitive::absolute, base);
  Value result = build_exp(code, code.multiply(exponent, build_log(code, magnitude)));
  result = where_equal(code, magnitude, 1, 1, result);

  // A negative base keeps its sign if the exponent is odd. Only -0 and -infinity, which equal their
  // doubles, take one that is not whole.
  const Value whole = code.equal(code.apply(Primitive::floor, exponent), exponent);
  const Value half = code.multiply(exponent, code.real(0.5F));
  const Value odd = code.less(code.apply(Primitive::floor, half), half);
  Value negative = code.select(odd, code.apply(Primitive::negate, result), result);
  const Value is_extreme = code.equal(code.add(base, base), base);
  negative = code.select(whole, negative, code.select(is_extreme, result, code.real(kNotANumber)));
  result = code.select(code.less(code.reinterpret(base, DataType::i32), code.integer(0)), negative,
                       result);
  return where_equal(code, exponent, 0, 1, result);
}

}  // namespace vnpu::compiler
