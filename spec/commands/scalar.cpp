#include "spec/commands/scalar.hpp"

#include <algorithm>

namespace vnpu {
namespace {

std::uint64_t quotient_rounded_down(std::int64_t a, std::int64_t b) {
  if (b == 0) {
    return 0;
  }
  if (b == -1) {  // the one division that can overflow
    return 0 - static_cast<std::uint64_t>(a);
  }
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  return a / b - (rounded_up ? 1 : 0);
}

std::uint64_t wrapped_result(ScalarOperation operation, std::int64_t a, std::int64_t b) {
  const auto a_bits = static_cast<std::uint64_t>(a);
  const auto b_bits = static_cast<std::uint64_t>(b);
  switch (operation) {
    case ScalarOperation::add:
      return a_bits + b_bits;
    case ScalarOperation::subtract:
      return a_bits - b_bits;
    case ScalarOperation::multiply:
      return a_bits * b_bits;
    case ScalarOperation::divide:
      return quotient_rounded_down(a, b);
    case ScalarOperation::remainder:
      return a_bits - b_bits * quotient_rounded_down(a, b);
    case ScalarOperation::minimum:
      return std::min(a, b);
    case ScalarOperation::maximum:
      return std::max(a, b);
    case ScalarOperation::bit_and:
      return a_bits & b_bits;
    case ScalarOperation::bit_or:
      return a_bits | b_bits;
    case ScalarOperation::bit_xor:
      return a_bits ^ b_bits;
    case ScalarOperation::shift_left:
      return a_bits << (b_bits & 63U);
    case ScalarOperation::shift_right:
      return a >> (b_bits & 63U);
    case ScalarOperation::less:
      return a < b ? 1 : 0;
    case ScalarOperation::equal:
      break;
  }
  return a == b ? 1 : 0;
}

}  // namespace

std::int64_t evaluate(ScalarOperation operation, std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(wrapped_result(operation, a, b));
}

bool holds(Condition condition, std::int64_t a, std::int64_t b) {
  switch (condition) {
    case Condition::equal:
      return a == b;
    case Condition::not_equal:
      return a != b;
    case Condition::less:
      return a < b;
    case Condition::greater_equal:
      break;
  }
  return a >= b;
}

}  // namespace vnpu
