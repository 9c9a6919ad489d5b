#include "testbench/debugger/breakpoint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "spec/commands/table.hpp"
#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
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

Breakpoint::Breakpoint(std::span<const std::string> words)
    : text_(to_lower(join({words.begin(), words.end()}, " "))) {
  const std::string kind = to_lower(words.front());
  const std::string which = words.size() > 1 ? to_lower(words[1]) : "";
  if (kind == "read" || kind == "write" || kind == "access") {
    reads_ = kind != "write";
    writes_ = kind != "read";
    registers_ = match_registers(which.empty() ? "*" : which);
  } else if (kind == "interrupt") {
    sources_ = which.empty() ? ~0U : field_named(*find_register(VNPU_INTERRUPT_STATE), which).mask;
  } else if (kind == "command") {
    watch_command(which);
  } else {
    throw InputError(fmt::format(
        "a breakpoint is on a read, write, access, interrupt or command, not on '{}'", kind));
  }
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
  return (access.is_write ? writes_ : reads_) &&
         std::ranges::find(registers_, access.info) != registers_.end();
}

bool Breakpoint::matches(const hw::IssuedCommand& command) const {
  return commands_ && (!opcode_ || opcode_ == command.command.opcode) &&
         (!offset_ || offset_ == command.offset);
}

}  // namespace vnpu::testbench
