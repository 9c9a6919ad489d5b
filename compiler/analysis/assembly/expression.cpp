#include "compiler/analysis/assembly/expression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>

#include "compiler/analysis/assembly/statement.hpp"
#include "spec/support/arithmetic.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::string_view kFloatPrefix = "f32(";

bool is_decimal_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_register_name(std::string_view name) {
  return name.size() > 1 && (name.front() == 'r' || name.front() == 'R') &&
         std::ranges::all_of(name.substr(1), is_decimal_digit);
}

Operand register_operand(std::string_view name) {
  const std::int64_t number = parse_integer(name.substr(1));
  if (number >= kScalarRegisters) {
    throw InputError(
        fmt::format("there is no register {}: the last is r{}", name, kScalarRegisters - 1));
  }
  return {0, static_cast<std::int32_t>(number)};
}

Operand multiply_operands(const Operand& left, const Operand& right) {
  if (left.scalar_register != 0 || right.scalar_register != 0) {
    throw InputError("a register can only be added; compute the rest with `scalar`");
  }
  return checked_multiply(left.constant, right.constant, "a product");
}

Operand symbol_value(std::string_view name, const Symbols& symbols) {
  if (const auto found = symbols.find(name); found != symbols.end()) {
    return found->second;
  }
  std::vector<std::string> names;
  for (const auto& [known, value] : symbols) {
    names.push_back(known);
  }
  throw InputError(fmt::format("{} is not a number, a register or a defined name{}", quote(name),
                               did_you_mean(name, names)));
}

/// The bits of the nearest f32. Also accepts "inf" and "-inf".
std::uint32_t parse_f32_bits(std::string_view text) {
  float value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end) {
    throw InputError(fmt::format("{} is not a number that an f32 can hold", quote(text)));
  }
  return std::bit_cast<std::uint32_t>(value);
}

/// Takes one factor, with its sign, off the front of `rest`.
Operand take_factor(std::string_view& rest, const Symbols& symbols) {
  const bool negative = rest.starts_with('-');
  const std::size_t start = negative ? 1 : 0;
  const bool is_float = rest.substr(start).starts_with(kFloatPrefix);
  const std::size_t last = is_float ? rest.find(')') : start;
  const std::string_view with_sign = rest.substr(0, rest.find_first_of("+-*", last));
  const std::string_view word = with_sign.substr(start);
  rest.remove_prefix(with_sign.size());
  if (!word.empty() && is_decimal_digit(word.front())) {
    return parse_integer(with_sign);
  }
  Operand value;
  if (is_float && word.ends_with(')')) {
    value = parse_f32_bits(word.substr(kFloatPrefix.size(), word.size() - kFloatPrefix.size() - 1));
  } else {
    value = is_register_name(word) ? register_operand(word) : symbol_value(word, symbols);
  }
  return negative ? multiply_operands(value, -1) : value;
}

}  // namespace

Operand parse_operand(std::string_view text, const Symbols& symbols) {
  Operand sum;
  do {
    text.remove_prefix(text.starts_with('+') ? 1 : 0);
    Operand term = take_factor(text, symbols);
    while (text.starts_with('*')) {
      text.remove_prefix(1);
      term = multiply_operands(term, take_factor(text, symbols));
    }
    if (sum.scalar_register != 0 && term.scalar_register != 0) {
      throw InputError("a field takes at most one register");
    }
    sum = {checked_add(sum.constant, term.constant, "a sum"),
           sum.scalar_register + term.scalar_register};
  } while (!text.empty());
  return sum;
}

bool is_symbol_name(std::string_view name) {
  const auto is_word_letter = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
  };
  return !name.empty() && !is_decimal_digit(name.front()) && !is_register_name(name) &&
         std::ranges::all_of(name, is_word_letter);
}

}  // namespace vnpu::compiler
