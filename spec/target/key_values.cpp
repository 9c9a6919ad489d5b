#include <fmt/core.h>

#include <cmath>

#include "spec/support/arithmetic.hpp"
#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/target/keys.hpp"

namespace vnpu {
namespace {

double parse_key_value(KeyKind kind, std::string_view text) {
  switch (kind) {
    case KeyKind::count:
    case KeyKind::power_of_two:
      return static_cast<double>(parse_integer(text));
    case KeyKind::bytes:
    case KeyKind::power_of_two_bytes:
      return static_cast<double>(parse_bytes(text));
    case KeyKind::hertz:
      return parse_hertz(text);
    case KeyKind::transfer_rate:
      return parse_transfer_rate(text);
    case KeyKind::seconds:
      return parse_duration(text);
    case KeyKind::number:
      break;
  }
  return parse_number(text);
}

std::string format_key_value(KeyKind kind, double value) {
  switch (kind) {
    case KeyKind::bytes:
    case KeyKind::power_of_two_bytes:
      return format_bytes_exactly(std::llround(value));
    case KeyKind::hertz:
      return format_hertz(value);
    case KeyKind::transfer_rate:
      return fmt::format("{:.12g} MT/s", value / 1e6);
    case KeyKind::seconds:
      return format_duration(value);
    case KeyKind::count:
    case KeyKind::power_of_two:
    case KeyKind::number:
      break;
  }
  return fmt::format("{:.12g}", value);
}

}  // namespace

void assign_key(const TargetKey& key, std::string_view text) {
  const double value = parse_key_value(key.kind, text);
  if (value < key.lowest || value > key.highest) {
    throw InputError(fmt::format("it must be from {} to {}", format_key_value(key.kind, key.lowest),
                                 format_key_value(key.kind, key.highest)));
  }
  if ((key.kind == KeyKind::power_of_two || key.kind == KeyKind::power_of_two_bytes) &&
      !is_power_of_two(std::llround(value))) {
    throw InputError("it must be a power of two");
  }
  if (std::holds_alternative<double*>(key.field)) {
    *std::get<double*>(key.field) = value;
  } else {
    *std::get<int64_t*>(key.field) = std::llround(value);
  }
}

std::string format_key(const TargetKey& key) {
  const auto read = [](const auto* field) { return static_cast<double>(*field); };
  return format_key_value(key.kind, std::visit(read, key.field));
}

}  // namespace vnpu
