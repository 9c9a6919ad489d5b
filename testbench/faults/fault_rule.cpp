#include "testbench/faults/fault_rule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

// In the order of their enumerations.
constexpr std::array kFaultNames{"bus-error",      "bit-flip",       "engine-hang",
                                 "lost-interrupt", "late-interrupt", "spurious-interrupt"};
constexpr std::array kPurposeNames{"data", "commands", "descriptor", "job", "page-table", "any"};

std::size_t choose(std::string word, std::span<const char* const> choices, const char* what) {
  std::ranges::replace(word, '_', '-');
  const std::vector<std::string> names(choices.begin(), choices.end());
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) {
    throw InputError(fmt::format("'{}' is not {}: choose from {}{}", word, what, join(names),
                                 did_you_mean(word, names)));
  }
  return found - names.begin();
}

void apply_setting(FaultRule& rule, const std::string& key, const std::string& value) {
  const bool strikes_memory = rule.kind == FaultKind::bus_error || rule.kind == FaultKind::bit_flip;
  const bool has_delay = rule.kind == FaultKind::late_interrupt;
  if (key == "rate") {
    rule.rate = parse_number(value);
    if (*rule.rate < 0 || *rule.rate > 1) {
      throw InputError(fmt::format("rate is a probability from 0 to 1, not {}", value));
    }
  } else if (key == "at") {
    rule.at = parse_integer(value);
    if (rule.at < 1) {
      throw InputError(fmt::format("at counts from 1, so it cannot be {}", value));
    }
  } else if (key == "in" && strikes_memory) {
    const std::size_t index = choose(value, kPurposeNames, "a kind of traffic");
    rule.purpose = index + 1 == kPurposeNames.size()
                       ? std::nullopt
                       : std::optional(static_cast<hw::Purpose>(index));
  } else if (key == "delay" && has_delay) {
    rule.delay_ps = parse_time_ps(value);
  } else {
    throw InputError(fmt::format("{} has no setting '{}': it takes rate=P, at=N{}{}",
                                 name_of(rule.kind), key, strikes_memory ? ", in=TRAFFIC" : "",
                                 has_delay ? ", delay=TIME" : ""));
  }
}

}  // namespace

const char* name_of(FaultKind kind) { return kFaultNames.at(static_cast<std::size_t>(kind)); }

const char* name_of(hw::Purpose purpose) {
  return kPurposeNames.at(static_cast<std::size_t>(purpose));
}

FaultRule parse_fault_rule(std::string_view text) {
  const std::vector<std::string> parts = split(to_lower(text), ',');
  const std::string kind(trim(parts.front()));
  FaultRule rule{.kind = static_cast<FaultKind>(choose(kind, kFaultNames, "a fault"))};
  if (rule.kind == FaultKind::bit_flip) {
    rule.purpose = hw::Purpose::data;
  }
  for (const std::string_view part : std::span(parts).subspan(1)) {
    const std::size_t equals = part.find('=');
    if (equals == std::string_view::npos) {
      throw InputError(
          fmt::format("a fault's setting is KEY=VALUE, such as rate=0.01 or at=3, "
                      "not '{}'",
                      part));
    }
    apply_setting(rule, std::string(trim(part.substr(0, equals))),
                  std::string(trim(part.substr(equals + 1))));
  }
  return rule;
}

}  // namespace vnpu::testbench
