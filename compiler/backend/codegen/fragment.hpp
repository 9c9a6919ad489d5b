// A piece of the command stream before register allocation, and its encoding.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "spec/commands/command.hpp"

namespace vnpu::compiler {

/// Registers below this one are physical, and live across fragments.
inline constexpr int kFirstFreeRegister = 3;

/// A command, a branch to a label, a label alone, or nothing where a command was dropped.
struct FragmentItem {
  std::optional<Command> command;
  int label = -1;
};

/// Properly nested loops of commands on virtual registers, each first written before any read.
using Fragment = std::vector<FragmentItem>;

/// Drops unused scalar commands, assigns registers and branch distances, and appends the bytes.
/// Leaves the fragment empty.
void encode_fragment(Fragment& fragment, std::vector<std::uint8_t>& stream);

}  // namespace vnpu::compiler
