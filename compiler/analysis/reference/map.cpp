#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "compiler/analysis/reference/arithmetic.hpp"
#include "compiler/analysis/reference/operations.hpp"
#include "compiler/ir/graph/elements.hpp"
#include "compiler/ir/graph/host_simd.hpp"
#include "compiler/ir/graph/shape.hpp"
#include "spec/support/error.hpp"

// Each term is evaluated over a strip of elements at a time.

namespace vnpu::compiler::reference {
namespace {

constexpr std::int64_t kStripElements = 512;

/// A float term uses `reals`; any other uses `integers`.
struct Strip {
  DataType type = DataType::f32;
  std::vector<float> reals;
  std::vector<std::int64_t> integers;

  void load(const std::uint8_t* bytes, std::size_t count) {
    is_float(type) ? load_reals(type, bytes, {reals.data(), count})
                   : load_integers(type, bytes, {integers.data(), count});
  }

  void store(DataType as, std::uint8_t* bytes, std::size_t count) const {
    is_float(type) ? store_reals(as, {reals.data(), count}, bytes)
                   : store_integers(as, {integers.data(), count}, bytes);
  }
};

template <typename Number, typename Compute>
[[gnu::always_inline]] inline void for_each_pair(const Number* a, const Number* b,
                                                 std::span<Number> result, Compute compute) {
  for (std::size_t index = 0; index < result.size(); ++index) {
    result[index] = compute(a[index], b[index]);
  }
}

VNPU_FOR_WIDE_VECTORS bool compute_reals(Function function, const float* left, const float* right,
                                         std::span<float> result) {
  const auto each = [&](auto compute) __attribute__((always_inline)) {
    for_each_pair(left, right, result, compute);
    return true;
  };
  // clang-format off
  switch (function) {
    case Function::add:         return each([](float a, float b) { return a + b; });
    case Function::subtract:    return each([](float a, float b) { return a - b; });
    case Function::multiply:    return each([](float a, float b) { return a * b; });
    case Function::divide:      return each([](float a, float b) { return a / b; });
    case Function::remainder:   return each([](float a, float b) { return std::fmod(a, b); });
    case Function::minimum:     return each([](float a, float b) { return lesser(a, b); });
    case Function::maximum:     return each([](float a, float b) { return greater(a, b); });
    case Function::negate:      return each([](float a, float) { return -a; });
    case Function::absolute:    return each([](float a, float) { return std::fabs(a); });
    case Function::square_root: return each([](float a, float) { return std::sqrt(a); });
    case Function::round:       return each([](float a, float) { return std::rint(a); });
    case Function::floor:       return each([](float a, float) { return std::floor(a); });
    case Function::ceiling:     return each([](float a, float) { return std::ceil(a); });
    // In double, so that the rounded result is all but independent of the C library.
    case Function::exp:         return each([](double a, double) { return std::exp(a); });
    case Function::log:         return each([](double a, double) { return std::log(a); });
    case Function::tanh:        return each([](double a, double) { return std::tanh(a); });
    case Function::erf:         return each([](double a, double) { return std::erf(a); });
    case Function::power:       return each([](double a, double b) { return std::pow(a, b); });
    default:                    return false;
  }
  // clang-format on
}

bool is_below(std::int64_t a, std::int64_t b, DataType type) {
  return type == DataType::u64 ? static_cast<std::uint64_t>(a) < static_cast<std::uint64_t>(b)
                               : a < b;
}

std::int64_t quotient(std::int64_t a, std::int64_t b, DataType type) {
  if (b == 0) {
    return 0;
  }
  if (type == DataType::u64) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) / static_cast<std::uint64_t>(b));
  }
  return b == -1 ? wrapping_multiply(a, b) : a / b;
}

/// Before wrapping to the type.
std::int64_t compute_integer(Function function, std::int64_t a, std::int64_t b, DataType type) {
  const auto minus = [](std::int64_t value) { return wrapping_multiply(value, -1); };
  const std::int64_t distance = b & (size_of(type) * 8 - 1);
  // clang-format off
  switch (function) {
    case Function::add:       return wrapping_add(a, b);
    case Function::subtract:  return wrapping_add(a, minus(b));
    case Function::multiply:  return wrapping_multiply(a, b);
    case Function::divide:    return quotient(a, b, type);
    case Function::remainder:
      return b == 0 ? 0 : wrapping_add(a, wrapping_multiply(minus(b), quotient(a, b, type)));
    case Function::minimum:   return is_below(b, a, type) ? b : a;
    case Function::maximum:   return is_below(a, b, type) ? b : a;
    case Function::negate:    return minus(a);
    case Function::absolute:  return is_below(a, 0, type) ? minus(a) : a;
    case Function::bit_and:   return a & b;
    case Function::bit_or:    return a | b;
    case Function::bit_xor:   return a ^ b;
    case Function::shift_left:  return a << distance;
    case Function::shift_right:
      return type == DataType::u64 ? static_cast<std::int64_t>(static_cast<std::uint64_t>(a) >> distance)
                                   : a >> distance;
    default:                  throw InternalError("an expression applies a float function to integers");
  }
  // clang-format on
}

bool compare(Function function, const Strip& a, const Strip& b, std::size_t index) {
  const bool real = is_float(a.type);
  const bool below = real ? a.reals[index] < b.reals[index]
                          : is_below(a.integers[index], b.integers[index], a.type);
  const bool same =
      real ? a.reals[index] == b.reals[index] : a.integers[index] == b.integers[index];
  return (function != Function::equal && below) || (function != Function::less && same);
}

std::int64_t ordinal(float value) {
  constexpr std::int64_t kQuietNan = 0x7FC0'0000;
  const std::int64_t size = std::bit_cast<std::int32_t>(std::fabs(value));
  return std::isnan(value) ? kQuietNan : value < 0 ? -1 - size : size;
}

/// The entries of a look-up; none for any other term.
Strip table_of(const Term& term) {
  Strip table{term.type};
  if (const std::size_t count = term.table.size() / size_of(term.type); count > 0) {
    is_float(term.type) ? table.reals.resize(count) : table.integers.resize(count);
    table.load(term.table.data(), count);
  }
  return table;
}

class StripEvaluator {
 public:
  /// An input that is no longer than a strip is the same in each.
  StripEvaluator(const Expression& expression, const Inputs& inputs, std::int64_t length)
      : terms_(expression.terms), inputs_(inputs), scratch_(length * sizeof(std::int64_t)) {
    for (const Term& term : terms_) {
      Strip& strip = strips_.emplace_back(Strip{term.type});
      is_float(term.type) ? strip.reals.assign(length, term.real)
                          : strip.integers.assign(length, term.integer);
      tables_.push_back(table_of(term));
      is_uniform_.push_back(term.function == Function::input
                                ? element_count(inputs[term.integer].shape) <= length
                                : std::ranges::all_of(term.operands, [&](int operand) {
                                    return operand < 0 || is_uniform_[operand];
                                  }));
    }
  }

  /// The expression's value at `count` elements from `first`.
  const Strip& evaluate(std::int64_t first, std::size_t count) {
    count_ = count;
    for (std::size_t index = 0; index < terms_.size(); ++index) {
      const Term& term = terms_[index];
      if (first > 0 && is_uniform_[index]) {
        continue;
      }
      if (term.function == Function::input) {
        strips_[index].load(&(*inputs_[term.integer].data)[first * size_of(term.type)], count);
      } else if (term.function == Function::lookup) {
        const Strip& key = strips_[term.operands[0]];
        is_float(term.type) ? look_up(key, tables_[index].reals, strips_[index].reals)
                            : look_up(key, tables_[index].integers, strips_[index].integers);
      } else if (term.function != Function::constant) {
        compute(term, strips_[index]);
      }
    }
    return strips_.back();
  }

 private:
  void compute(const Term& term, Strip& result) {
    const Strip& a = strips_[term.operands[0]];
    const Strip& b = term.operands[1] < 0 ? a : strips_[term.operands[1]];
    if (term.function == Function::convert) {
      convert(a, result);
    } else if (term.function == Function::ordinal) {
      std::transform(a.reals.data(), a.reals.data() + count_, result.integers.begin(), ordinal);
    } else if (term.function == Function::select) {
      const Strip& c = strips_[term.operands[2]];
      is_float(term.type) ? select(a, b.reals, c.reals, result.reals)
                          : select(a, b.integers, c.integers, result.integers);
    } else if (term.function >= Function::less && term.function <= Function::equal) {
      for (std::size_t index = 0; index < count_; ++index) {
        result.integers[index] = compare(term.function, a, b, index) ? 1 : 0;
      }
    } else if (!is_float(term.type)) {
      for (std::size_t index = 0; index < count_; ++index) {
        result.integers[index] =
            compute_integer(term.function, a.integers[index], b.integers[index], term.type);
      }
      convert(result, result);
    } else if (!compute_reals(term.function, a.reals.data(), b.reals.data(),
                              {result.reals.data(), count_})) {
      throw InternalError("an expression applies a bitwise function to floats");
    }
  }

  /// Storing and loading again is what rounds, wraps and saturates.
  void convert(const Strip& from, Strip& to) {
    if (!is_float(from.type) && is_float(to.type)) {
      from.store(from.type, scratch_.data(), count_);
      load_reals(from.type, scratch_.data(), {to.reals.data(), count_});
      if (to.type == DataType::f32) {
        return;
      }
      to.store(to.type, scratch_.data(), count_);
    } else {
      from.store(to.type, scratch_.data(), count_);
    }
    to.load(scratch_.data(), count_);
  }

  template <typename Numbers>
  void look_up(const Strip& key, const Numbers& table, Numbers& result) const {
    const std::int64_t lowest = key.type == DataType::i32 ? 0 : range_of(key.type).lowest;
    const std::int64_t last = std::ssize(table) - 1;
    for (std::size_t index = 0; index < count_; ++index) {
      result[index] = table[std::clamp<std::int64_t>(key.integers[index] - lowest, 0, last)];
    }
  }

  template <typename Numbers>
  void select(const Strip& condition, const Numbers& if_set, const Numbers& otherwise,
              Numbers& result) const {
    for (std::size_t index = 0; index < count_; ++index) {
      result[index] = condition.integers[index] != 0 ? if_set[index] : otherwise[index];
    }
  }

  const std::vector<Term>& terms_;
  const Inputs& inputs_;
  std::vector<Strip> strips_;  // by term, as are the next two
  std::vector<Strip> tables_;
  std::vector<bool> is_uniform_;  // whether the first strip's values serve for all
  Bytes scratch_;
  std::size_t count_ = 0;
};

}  // namespace

Bytes run(const Map& map, const Inputs& inputs, const Tensor& output) {
  const std::int64_t elements = element_count(output.shape);
  Inputs whole;
  for (const Tensor& input : inputs) {
    const std::int64_t own = element_count(input.shape);
    const bool is_scalar = own == 1 && !map.expression.terms.empty();
    whole.push_back(own == elements ? input
                    : is_scalar     ? broadcast({input.name, input.type, {}, true, input.data},
                                                {std::min(elements, kStripElements)})
                                    : broadcast(input, output.shape));
  }
  if (map.expression.terms.empty()) {
    return *whole[0].data;
  }
  Bytes result(byte_count(output));
  StripEvaluator evaluator(map.expression, whole, std::min(elements, kStripElements));
  for (std::int64_t first = 0; first < elements; first += kStripElements) {
    const std::size_t count = std::min(elements - first, kStripElements);
    evaluator.evaluate(first, count)
        .store(output.type, &result[first * size_of(output.type)], count);
  }
  return result;
}

Tensor mapped(const Expression& expression, const Tensor& input) {
  if (expression.terms.empty()) {
    return input;
  }
  const Tensor output{.type = expression.terms.back().type, .shape = input.shape};
  return make_constant(output.type, output.shape, run(Map{expression}, {input}, output));
}

}  // namespace vnpu::compiler::reference
