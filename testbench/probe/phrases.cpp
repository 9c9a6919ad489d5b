#include "testbench/probe/phrases.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <vector>

#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"

namespace vnpu::testbench {
namespace {

std::string symbol_phrase(const SymbolOffset& symbol, std::uint32_t added = 0) {
  return fmt::format("<{}+{:#x}>", printable(symbol.name), symbol.offset + added);
}

const char* outcome_phrase(const hw::RegisterAccess& access) {
  switch (access.outcome) {
    case hw::AccessOutcome::ok:
      break;
    case hw::AccessOutcome::unmapped:
      return " [bus error: no such register]";
    case hw::AccessOutcome::bad_width:
      return " [bus error: not a whole word]";
    case hw::AccessOutcome::misaligned:
      return " [bus error: misaligned]";
    case hw::AccessOutcome::unpowered:
      return access.is_write ? " [ignored: no power]" : " [no power]";
    case hw::AccessOutcome::unclocked:
      return access.is_write ? " [ignored: no clock]" : " [no clock]";
    case hw::AccessOutcome::in_reset:
      return " [ignored: in reset]";
    case hw::AccessOutcome::busy:
      return " [ignored: busy]";
    case hw::AccessOutcome::read_only:
      return " [ignored: read-only]";
    case hw::AccessOutcome::reserved:
      return " [sets reserved bits]";
  }
  return "";
}

}  // namespace

std::string time_phrase(std::int64_t time_ps) {
  return fmt::format("{}.{:03} us", time_ps / kMicrosecondPs, time_ps % kMicrosecondPs / 1000);
}

std::string firmware_phrase(const FirmwareView& firmware, const CpuState& state,
                            std::size_t most_callers) {
  if (const std::optional<std::string> own = firmware.own_phrase(state)) {
    return *own;
  }
  std::string text = fmt::format("pc {:#010x}", state.pc);
  const std::optional<SymbolOffset> function = firmware.symbol_at(state.pc);
  if (!function) {
    return text;
  }
  text += " " + symbol_phrase(*function);
  std::vector<std::string> callers;
  bool is_in_main = function->name == "main";
  for (const std::uint32_t address : firmware.callers(state)) {
    // A call that ends its function returns to the first byte of the next one.
    const std::optional<SymbolOffset> caller = firmware.symbol_at(address - 1);
    if (!caller || is_in_main || callers.size() == most_callers) {
      break;
    }
    callers.push_back(symbol_phrase(*caller, 1));
    is_in_main = caller->name == "main";
  }
  return callers.empty() ? text : text + ", called from " + join(callers);
}

std::string fields_phrase(const RegisterInfo& info, std::uint32_t value, bool with_clear_flags) {
  std::vector<std::string> parts;
  for (const RegisterField& field : info.fields) {
    const std::uint32_t number = (value & field.mask) >> std::countr_zero(field.mask);
    if (number < field.value_names.size()) {
      parts.push_back(fmt::format("{}={}", field.name, field.value_names[number]));
    } else if (field.mask != ~0U &&
               (number != 0 || with_clear_flags || !std::has_single_bit(field.mask))) {
      parts.push_back(fmt::format("{}={}", field.name, number));
    }
  }
  return join(parts, " ");
}

std::string value_phrase(const RegisterInfo& info, std::uint32_t value) {
  const std::string fields = fields_phrase(info, value, info.fields.size() == 1 || value == 0);
  return fmt::format("{:#010x}", value) + (fields.empty() ? "" : " (" + fields + ")");
}

std::string field_names(const RegisterInfo& info, std::uint32_t mask) {
  std::vector<std::string> names;
  for (const RegisterField& field : info.fields) {
    if ((field.mask & mask) != 0) {
      names.emplace_back(field.name);
    }
  }
  return join(names);
}

std::string source_names(std::uint32_t sources) {
  return field_names(*find_register(VNPU_INTERRUPT_STATE), sources);
}

std::string access_phrase(const hw::RegisterAccess& access) {
  std::string text = access.is_write ? "write " : "read  ";
  text += access.core == 0 ? "" : fmt::format("core {} ", access.core);
  if (access.info == nullptr) {
    text += fmt::format("offset {:#x}", access.offset);
  } else if (access.offset != access.info->offset || access.bytes != 4) {
    text += fmt::format("{}+{}, {} B", access.info->name, access.offset - access.info->offset,
                        access.bytes);
  } else {
    text += fmt::format("{} = {}", access.info->name, value_phrase(*access.info, access.value));
  }
  return text + outcome_phrase(access);
}

std::string busy_engines_phrase(const Probe& probe, std::string_view indent) {
  std::string text;
  for (const hw::EngineStatus& engine : probe.engines()) {
    if (engine.activity != Activity::idle) {
      text += fmt::format("\n{}{}: {}", indent, engine.queue.name(), engine.description);
    }
  }
  return text;
}

const char* name_of(hw::ResetCause cause) {
  constexpr std::array kNames{"pin", "software", "watchdog", "power off"};
  return kNames.at(static_cast<std::size_t>(cause));
}

bool took_effect(const hw::RegisterAccess& access) {
  return access.outcome == hw::AccessOutcome::ok || access.outcome == hw::AccessOutcome::reserved;
}

std::int64_t parse_time_ps(std::string_view text) {
  constexpr double kDaySeconds = 86400;
  const double seconds = parse_duration(text);
  if (seconds < 1e-12 || seconds > kDaySeconds) {
    throw InputError(fmt::format("a time must be from 1 ps to {} s, not {}", kDaySeconds, text));
  }
  return std::llround(seconds * 1e12);
}

}  // namespace vnpu::testbench
