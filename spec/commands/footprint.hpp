#pragma once

#include <vector>

#include "spec/commands/command.hpp"
#include "spec/commands/region.hpp"
#include "spec/commands/send.hpp"
#include "spec/commands/vector_program.hpp"

namespace vnpu {

struct Access {
  const char* operand = "";  // "source", "weights", "load" and so on
  Space space = Space::vtcm;
  bool is_write = false;
  Region region;
  bool is_partial = false;  // a gather's table: the data decide which of these bytes are read
  CoreSet cores = 0;  // whose VTCM a dma.send writes; otherwise it is the command's own core's
};

/// The bytes that a command writes and those that its result depends on. Padding that is read and
/// ignored is left out, as is whatever a guard or a window's stride passes over. Reads come first.
using Footprint = std::vector<Access>;

/// Of a resolved, legal command. Empty for dma.chain, whose transfers are in memory. Throws
/// InputError for addresses beyond +-2^61, and for guards that cut a nest into too many pieces.
Footprint footprint_of(const Command& command, const VectorProgram* staged);

bool touches_memory(Opcode opcode);

/// Whether the command is a transfer that waits for its channel's earlier transfers.
bool is_ordered_transfer(const Command& command);

}  // namespace vnpu
