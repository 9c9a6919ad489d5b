#include "spec/support/quantity.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "spec/support/arithmetic.hpp"
#include "spec/support/error.hpp"
#include "spec/support/text.hpp"

namespace vnpu {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

// In each table the first unit that suits a value is the one to print it in.
constexpr auto kBinaryUnits = std::to_array<Unit>(
    {{"TiB", 1024.0 * kGiB}, {"GiB", kGiB}, {"MiB", kMiB}, {"KiB", kKiB}, {"B", 1}});
constexpr auto kDecimalUnits =
    std::to_array<Unit>({{"TB", 1e12}, {"GB", 1e9}, {"MB", 1e6}, {"KB", 1e3}});
constexpr auto kFrequencyUnits =
    std::to_array<Unit>({{"GHz", 1e9}, {"MHz", 1e6}, {"kHz", 1e3}, {"Hz", 1}});
constexpr auto kTransferUnits = std::to_array<Unit>({{"GT/s", 1e9}, {"MT/s", 1e6}});
constexpr auto kTimeUnits = std::to_array<Unit>(
    {{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"\u00b5s", 1e-6}, {"ns", 1e-9}, {"ps", 1e-12}});

std::string normalise_number(std::string_view text) {
  std::string digits = to_lower(trim(text));
  std::erase(digits, '_');
  return digits.starts_with('+') ? digits.substr(1) : digits;
}

template <typename Number, typename... Base>
std::optional<Number> convert_whole(std::string_view text, Base... base) {
  Number value{};
  const char* const first = text.data();
  const auto [end, error] = std::from_chars(first, first + text.size(), value, base...);
  return error == std::errc{} && end == first + text.size() ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> try_integer(std::string_view text) {
  const std::string digits = normalise_number(text);
  return digits.starts_with("0x") ? convert_whole<int64_t>(digits.substr(2), 16)
                                  : convert_whole<int64_t>(digits);
}

std::optional<double> try_number(std::string_view text) {
  const auto value = convert_whole<double>(normalise_number(text));
  return value && std::isfinite(*value) ? value : std::nullopt;
}

/// The value of "NUMBER UNIT", or of a bare number.
std::optional<double> try_quantity(std::string_view text, std::span<const Unit> units) {
  const std::string lower = to_lower(trim(text));
  for (const Unit& unit : units) {
    if (!lower.ends_with(to_lower(unit.name))) {
      continue;
    }
    if (const auto number = try_number(lower.substr(0, lower.size() - unit.name.size()))) {
      return *number * unit.factor;
    }
  }
  return try_number(text);
}

template <typename Number>
Number value_or_refuse(std::optional<Number> value, std::string_view text,
                       std::string_view expected) {
  if (!value) {
    throw InputError(fmt::format("'{}' is not {}", text, expected));
  }
  return *value;
}

const Unit& largest_unit_within(double value, std::span<const Unit> units) {
  for (const Unit& unit : units) {
    if (std::abs(value) >= unit.factor) {
      return unit;
    }
  }
  return units.back();
}

}  // namespace

int64_t parse_integer(std::string_view text) {
  return value_or_refuse(try_integer(text), text, "a whole number that fits in 64 bits");
}

double parse_number(std::string_view text) {
  return value_or_refuse(try_number(text), text, "a number");
}

int64_t parse_bytes(std::string_view text) {
  if (const auto whole = try_integer(text)) {
    return *whole;
  }
  auto bytes = try_quantity(text, kBinaryUnits);
  if (!bytes) {
    bytes = try_quantity(text, kDecimalUnits);
  }
  const double value = value_or_refuse(bytes, text, "a size such as 8MiB, 256KiB or 4096");
  if (std::abs(value) > 0x1p62 || std::abs(value - std::round(value)) > 1e-3) {
    throw InputError(fmt::format("'{}' is not a whole number of bytes that fits in 64 bits", text));
  }
  return std::llround(value);
}

double parse_hertz(std::string_view text) {
  return value_or_refuse(try_quantity(text, kFrequencyUnits), text,
                         "a frequency such as 1.5GHz or 800MHz");
}

double parse_transfer_rate(std::string_view text) {
  return value_or_refuse(try_quantity(text, kTransferUnits), text, "a rate such as 6400MT/s");
}

double parse_duration(std::string_view text) {
  return value_or_refuse(try_quantity(text, kTimeUnits), text, "a time such as 100us or 15ns");
}

std::string format_bytes(int64_t bytes) {
  const Unit& unit = largest_unit_within(static_cast<double>(bytes), kBinaryUnits);
  const double value = static_cast<double>(bytes) / unit.factor;
  return fmt::format("{:.{}g} {}", value, std::abs(value) >= 999.5 ? 4 : 3, unit.name);
}

std::string format_bytes_exactly(int64_t bytes) {
  for (const Unit& unit : kBinaryUnits) {
    const auto factor = static_cast<int64_t>(unit.factor);
    if (bytes != 0 && bytes % factor == 0) {
      return fmt::format("{} {}", bytes / factor, unit.name);
    }
  }
  return "0 B";
}

std::string format_hertz(double hertz) {
  const Unit& unit = largest_unit_within(hertz, kFrequencyUnits);
  return fmt::format("{:.12g} {}", hertz / unit.factor, unit.name);
}

std::string format_duration(double seconds) {
  const Unit& unit = largest_unit_within(seconds, kTimeUnits);
  return fmt::format("{:.12g} {}", seconds / unit.factor, unit.name);
}

std::string format_count(int64_t count) {
  std::string text = std::to_string(count);
  const int64_t first_digit = count < 0 ? 1 : 0;
  for (int64_t at = std::ssize(text) - 3; at > first_digit; at -= 3) {
    text.insert(at, 1, ',');
  }
  return text;
}

}  // namespace vnpu
