#pragma once

#include <cstdint>
#include <string>

#include "spec/commands/command.hpp"

// dma.send is dma.copy with other cores for its destination.

namespace vnpu {

/// A bit for each of a job's cores.
using CoreSet = std::uint32_t;

constexpr CoreSet only_core(int core) { return CoreSet{1} << core; }
constexpr bool has_core(CoreSet cores, int core) { return (cores & only_core(core)) != 0; }

constexpr bool is_copy(Opcode opcode) {
  return opcode == Opcode::dma_copy || opcode == Opcode::dma_send;
}

/// Of a resolved dma.copy or dma.send.
command::DmaCopy copy_of(const Command& command);
/// The cores that a resolved dma.send writes to; none for any other command.
CoreSet cores_of(const Command& command);

/// The dma.send that does on `cores` what `copy` does on its own.
command::DmaSendOf<Operand> send_of(const command::DmaCopyOf<Operand>& copy, CoreSet cores);

/// What is wrong with the cores or the counter that a resolved command names, or an empty string.
std::string check_cores(const Command& command, std::int64_t job_cores);

}  // namespace vnpu
