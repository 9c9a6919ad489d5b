#pragma once

#include <map>
#include <optional>
#include <string>

#include "spec/program/program.hpp"
#include "testbench/probe/probe.hpp"

// Formats the state of a stopped device for the debugger. Each function throws InputError for a bad
// argument.

namespace vnpu::testbench {

/// Commands that are issued but not yet completed, by core and sequence number.
using UnfinishedCommands = std::map<std::pair<int, std::int64_t>, hw::IssuedCommand>;

/// One register, or one field of it.
struct RegisterPart {
  const RegisterInfo* info = nullptr;
  const RegisterField* field = nullptr;
};

/// Looks up a name such as "job.doorbell" or "dma[0].control.start", which must exist on this
/// device.
RegisterPart find_register_part(const Probe& probe, int core, const std::string& name);

/// The word to write so that `part` takes `value` and the register's other fields are unchanged.
std::uint32_t word_to_write(const Probe& probe, int core, RegisterPart part,
                            const std::string& value);

/// Shows one field, or the registers that match a pattern; see match_registers.
std::string show_registers(const Probe& probe, int core, const std::string& pattern);

/// "dma 0 writes 64 bytes of data at 0x80004000 <buffer+0x0>".
std::string show_access(const Probe& probe, const hw::MemoryAccess& access);

/// "0x0040  dma.copy ...", and its layer if `notes` name one.
std::string show_command(const hw::IssuedCommand& command, const ProgramNotes* notes);

/// Shows the ring and each engine's queue, of one core or all. `starting` names an engine that is
/// starting a command, and so has not yet updated its own state.
std::string show_queues(const Probe& probe, std::optional<int> core,
                        const UnfinishedCommands& commands, std::optional<hw::QueueId> starting,
                        const ProgramNotes* notes);

}  // namespace vnpu::testbench
