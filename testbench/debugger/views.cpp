#include "testbench/debugger/views.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "compiler/analysis/assembly/assembly.hpp"
#include "spec/program/notes.hpp"
#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/debugger/breakpoint.hpp"
#include "testbench/debugger/memory_view.hpp"
#include "testbench/probe/phrases.hpp"
#include "testbench/probe/register_pattern.hpp"

namespace vnpu::testbench {
namespace {

bool names_a_field(const std::string& name) { return std::ranges::count(name, '.') == 2; }

std::optional<std::uint32_t> peek_register(const Probe& probe, int core, std::uint32_t offset) {
  return probe.peek(VNPU_CORE_WINDOW(core) + offset);
}

std::string show_ring(const Probe& probe, int core) {
  const std::string name = core == 0 ? "job ring" : fmt::format("core {} job ring", core);
  if (peek_register(probe, core, VNPU_SYSTEM_CLOCK_STATUS) == 0) {
    return name + ": no clock\n";
  }
  return fmt::format("{}: {} submitted, {} completed\n", name,
                     peek_register(probe, core, VNPU_JOB_DOORBELL).value(),
                     peek_register(probe, core, VNPU_JOB_COMPLETED).value());
}

}  // namespace

RegisterPart find_register_part(const Probe& probe, int core, const std::string& name) {
  const std::size_t end = names_a_field(name) ? name.rfind('.') : name.size();
  const std::vector<const RegisterInfo*> found = match_registers(name.substr(0, end));
  if (found.size() > 1) {
    throw InputError(fmt::format("'{}' names {} registers; give one, such as {}", name,
                                 found.size(), found.front()->name));
  }
  const RegisterInfo& info = *found.front();
  if (!peek_register(probe, core, info.offset)) {
    throw InputError(fmt::format("this device has no {}", info.name));
  }
  return {.info = &info,
          .field = end < name.size() ? &field_named(info, name.substr(end + 1)) : nullptr};
}

std::uint32_t word_to_write(const Probe& probe, int core, RegisterPart part,
                            const std::string& value) {
  const std::uint32_t mask = part.field != nullptr ? part.field->mask : ~0U;
  const int shift = std::countr_zero(mask);
  const std::int64_t number = parse_integer(value);
  if (number < 0 || number > mask >> shift) {
    throw InputError(
        fmt::format("the value must be from 0 to {:#x}, not {}", mask >> shift, value));
  }
  const std::uint32_t kept = part.info->mask_of(FieldAccess::read_write) & ~mask;
  return (*peek_register(probe, core, part.info->offset) & kept) |
         static_cast<std::uint32_t>(number << shift);
}

std::string show_registers(const Probe& probe, int core, const std::string& pattern) {
  if (names_a_field(pattern)) {
    const auto [info, field] = find_register_part(probe, core, pattern);
    const std::uint32_t value =
        (*peek_register(probe, core, info->offset) & field->mask) >> std::countr_zero(field->mask);
    const bool is_named = value < field->value_names.size();
    return fmt::format("{}.{} = {}\n", info->name, field->name,
                       is_named ? field->value_names[value] : std::to_string(value));
  }
  std::string text;
  for (const RegisterInfo* info : match_registers(pattern)) {
    if (const auto value = peek_register(probe, core, info->offset)) {
      const std::string fields = fields_phrase(*info, *value, true);
      text += fmt::format("{} = {:#010x}{}\n", info->name, *value,
                          fields.empty() ? "" : " (" + fields + ")");
    }
  }
  if (text.empty()) {
    throw InputError(fmt::format("this device has no {}", pattern));
  }
  return text;
}

std::string show_access(const Probe& probe, const hw::MemoryAccess& access) {
  constexpr std::array kPurposes{"data", "commands", "a descriptor", "a job's records",
                                 "a page table"};
  return fmt::format(
      "{} {} {} bytes of {} at {}{}", access.queue.name(), access.is_write ? "writes" : "reads",
      access.bytes, kPurposes.at(static_cast<std::size_t>(access.purpose)),
      address_phrase(probe, access.physical),
      access.page_table == 0 ? "" : fmt::format(", translated from {:#x}", access.address));
}

std::string show_command(const hw::IssuedCommand& command, const ProgramNotes* notes) {
  const LayerInfo* layer = notes != nullptr ? layer_at(*notes, command.offset) : nullptr;
  return fmt::format("{:#06x}  {}{}", command.offset, compiler::disassemble(command.command),
                     layer != nullptr ? "  # layer " + printable(layer->name) : "");
}

std::string show_queues(const Probe& probe, std::optional<int> core,
                        const UnfinishedCommands& commands, std::optional<hw::QueueId> starting,
                        const ProgramNotes* notes) {
  std::string text;
  for (const hw::EngineStatus& engine : probe.engines()) {
    if (core.value_or(engine.queue.core) != engine.queue.core) {
      continue;
    }
    if (engine.queue.engine == Engine::sequencer) {
      text += show_ring(probe, engine.queue.core);
    }
    text += fmt::format("{}: {}\n", engine.queue.name(),
                        engine.queue == starting ? "starts a command" : engine.description);
    for (const auto& [sequence, command] : commands) {
      if (command.queue == engine.queue) {
        text += fmt::format("  {}\n", show_command(command, notes));
      }
    }
  }
  return text;
}

}  // namespace vnpu::testbench
