#pragma once

#include <map>
#include <span>
#include <string>

#include "spec/program/program.hpp"
#include "testbench/probe/probe.hpp"

// What the debugger shows of a stopped device. Each throws InputError at a bad argument.

namespace vnpu::testbench {

/// Issued and not yet completed, by sequence number.
using UnfinishedCommands = std::map<std::pair<int, std::int64_t>, hw::IssuedCommand>;

/// One register, or one field of it.
struct RegisterPart {
  const RegisterInfo* info = nullptr;
  const RegisterField* field = nullptr;
};

/// "job.doorbell" or "dma[0].control.start". This device must have it.
RegisterPart find_register_part(const Probe& probe, const std::string& name);

/// The word to write so that `part` takes `value`: a field's neighbours keep their settings.
std::uint32_t word_to_write(const Probe& probe, RegisterPart part, const std::string& value);

/// Of a pattern of match_registers, or of one field.
std::string show_registers(const Probe& probe, const std::string& pattern);

/// `words` is "[vtcm] ADDRESS|SYMBOL [BYTES]".
std::string show_memory(const Probe& probe, std::span<const std::string> words);

/// "0x0040  dma.copy ...", and its layer if `notes` name one.
std::string show_command(const hw::IssuedCommand& command, const ProgramNotes* notes);

/// An engine that is `starting` a command has yet to update its own state.
std::string show_queues(const Probe& probe, const UnfinishedCommands& commands,
                        std::optional<hw::QueueId> starting, const ProgramNotes* notes);

}  // namespace vnpu::testbench
