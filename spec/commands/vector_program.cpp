#include "spec/commands/vector_program.hpp"

#include <fmt/core.h>

namespace vnpu {
namespace {

template <typename Slot, std::size_t Count>
std::string set_slot(std::array<Slot, Count>& slots, const Command& command, const char* what) {
  const auto slot = as<Slot>(command);
  if (slot.slot >= std::ssize(slots)) {
    return fmt::format("there is no vector {} {}: the last is {}", what, slot.slot, Count - 1);
  }
  slots[slot.slot] = slot;
  return {};
}

}  // namespace

std::string VectorProgram::stage(const Command& command) {
  switch (command.opcode) {
    case Opcode::vector_step:
      if (steps.size() >= kVectorPrimitives) {
        return fmt::format("a vector program has at most {} primitives", kVectorPrimitives);
      }
      steps.push_back(as<command::VectorStep>(command));
      return {};
    case Opcode::vector_stream:
      return set_slot(streams, command, "stream");
    case Opcode::vector_guard:
      return set_slot(guards, command, "guard");
    default:
      *this = {};
      return {};
  }
}

}  // namespace vnpu
