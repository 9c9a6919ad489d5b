#include "testbench/debugger/breakpoint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "spec/commands/table.hpp"
#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/debugger/memory_view.hpp"
#include "testbench/probe/phrases.hpp"
#include "testbench/probe/register_pattern.hpp"

namespace vnpu::testbench {

const RegisterField& field_named(const RegisterInfo& info, const std::string& name) {
  const auto found = std::ranges::find(info.fields, to_lower(name), &RegisterField::name);
  if (found == info.fields.end()) {
    throw InputError(
        fmt::format("{} has no field '{}': it has {}", info.name, name, field_names(info, ~0U)));
  }
  return *found;
}

Breakpoint::Breakpoint(const Probe& probe, std::optional<int> core,
                       std::span<const std::string> words)
    : text_(join({words.begin(), words.end()}, " ") +
            (core ? fmt::format(", on core {}", *core) : "")),
      core_(core) {
  const std::string kind = to_lower(words.front());
  const std::string which = words.size() > 1 ? to_lower(words[1]) : "";
  if (kind == "memory") {
    watch_memory(probe, words.subspan(1));
  } else if (words.size() > 2) {
    throw InputError(fmt::format("break {} takes at most one more word", kind));
  } else if (kind == "read" || kind == "write" || kind == "access") {
    reads_ = kind != "write";
    writes_ = kind != "read";
    registers_ = match_registers(which.empty() ? "*" : which);
  } else if (kind == "interrupt") {
    sources_ = which.empty() ? ~0U : field_named(*find_register(VNPU_INTERRUPT_STATE), which).mask;
  } else if (kind == "command") {
    watch_command(which);
  } else {
    throw InputError(fmt::format(
        "a breakpoint is on a read, write, access, memory, interrupt or command, not on '{}'",
        kind));
  }
}

void Breakpoint::watch_memory(const Probe& probe, std::span<const std::string> words) {
  const std::string use = words.empty() ? "" : to_lower(words.front());
  reads_ = use != "write";
  writes_ = use != "read";
  words = words.subspan(use == "read" || use == "write" || use == "access" ? 1 : 0);
  const MemoryPlace place = take_place(probe, words);
  if (words.size() > 1) {
    throw InputError("break memory takes [read|write] [vtcm] ADDRESS|SYMBOL [BYTES]");
  }
  const std::int64_t bytes = !words.empty()           ? parse_bytes(words.front())
                             : place.symbol_bytes > 0 ? place.symbol_bytes
                                                      : 4;
  if (bytes < 1) {
    throw InputError(fmt::format("a breakpoint watches at least 1 byte, not {}", words.front()));
  }
  memory_ = Region(static_cast<std::int64_t>(place.address), bytes).bounds();
  space_ = place.in_vtcm ? Space::vtcm : Space::device;
}

void Breakpoint::watch_command(const std::string& which) {
  commands_ = true;
  if (which.empty()) {
    return;
  }
  if (std::isdigit(static_cast<unsigned char>(which.front())) != 0) {
    offset_ = parse_integer(which);
    return;
  }
  std::vector<std::string> names;
  for (const CommandInfo& info : command_table()) {
    if (names.emplace_back(info.name) == which) {
      opcode_ = info.opcode;
      return;
    }
  }
  throw InputError(fmt::format("there is no command '{}': give a stream offset or one of {}{}",
                               which, join(names), did_you_mean(which, names)));
}

bool Breakpoint::matches(const hw::RegisterAccess& access) const {
  return (access.is_write ? writes_ : reads_) && watches(access.core) &&
         std::ranges::find(registers_, access.info) != registers_.end();
}

bool Breakpoint::matches(const hw::MemoryAccess& access) const {
  const auto first = static_cast<std::int64_t>(access.physical);
  return memory_ && space_ == Space::device && (access.is_write ? writes_ : reads_) &&
         watches(access.queue.core) && first < memory_->end &&
         memory_->begin - access.bytes < first;
}

std::optional<std::int64_t> Breakpoint::first_match(const Access& access, CoreSet cores,
                                                    std::int64_t vtcm_base) const {
  constexpr std::int64_t kSearchSteps = 10'000'000;
  if (!watches_vtcm() || access.space != Space::vtcm || !(access.is_write ? writes_ : reads_) ||
      (core_ && (cores & only_core(*core_)) == 0)) {
    return std::nullopt;
  }
  WorkBudget budget(kSearchSteps);
  const ByteRange watched{memory_->begin - vtcm_base, memory_->end - vtcm_base};
  const std::optional<ByteRange> shared = find_overlap(access.region.view(), {watched, {}}, budget);
  return shared ? std::optional(shared->begin + vtcm_base) : std::nullopt;
}

bool Breakpoint::matches_sources(const Probe& probe, std::uint32_t fired) const {
  fired &= sources_;
  if (fired != 0 && core_) {
    fired &= probe.peek(VNPU_CORE_WINDOW(*core_) + VNPU_INTERRUPT_STATE).value_or(0);
  }
  return fired != 0;
}

bool Breakpoint::matches(const hw::IssuedCommand& command) const {
  return commands_ && watches(command.queue.core) &&
         (!opcode_ || opcode_ == command.command.opcode) && (!offset_ || offset_ == command.offset);
}

}  // namespace vnpu::testbench
