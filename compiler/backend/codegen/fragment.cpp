#include "compiler/backend/codegen/fragment.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "compiler/backend/codegen/linear_scan.hpp"
#include "spec/commands/codec.hpp"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

/// Replaces each virtual register that the command reads or writes by what `rename` returns.
template <typename Rename>
void rename_registers(Command& command, Rename rename) {
  const std::span<const FieldInfo> fields = info_of(command.opcode).fields;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    Operand& field = command.fields[i];
    if (fields[i].storage == Storage::scalar_register) {
      field.constant = rename(static_cast<int>(field.constant));
    } else if (field.scalar_register >= kFirstFreeRegister) {
      field.scalar_register = rename(field.scalar_register);
    }
  }
}

void drop_unused_scalars(Fragment& fragment) {
  std::set<std::int64_t> needed;
  for (auto item = fragment.rbegin(); item != fragment.rend(); ++item) {
    std::optional<Command>& command = item->command;
    if (command && command->opcode == Opcode::scalar &&
        !needed.contains(as<command::Scalar>(*command).result)) {
      command.reset();
    }
    if (!command) {
      continue;
    }
    for (const Operand& field :
         std::span(command->fields).first(info_of(command->opcode).fields.size())) {
      if (field.scalar_register != 0) {
        needed.insert(field.scalar_register);
      }
    }
  }
}

void assign_scalar_registers(Fragment& fragment) {
  std::map<int, LiveInterval> ranges;
  std::map<int, int> label_positions;
  for (int position = 0; position < std::ssize(fragment); ++position) {
    FragmentItem& item = fragment[position];
    if (!item.command) {
      if (item.label >= 0) {
        label_positions[item.label] = position;
      }
      continue;
    }
    rename_registers(*item.command, [&](int value) {
      ranges.try_emplace(value, LiveInterval{position}).first->second.last = position;
      return value;
    });
    if (const auto top = label_positions.find(item.label); top != label_positions.end()) {
      extend_over_loop(ranges, {top->second, position});
    }
  }
  if (ranges.empty()) {
    return;
  }
  const auto assigned = assign_registers(ranges, kFirstFreeRegister, kScalarRegisters);
  if (!assigned) {
    throw InternalError("a kernel needs more scalar registers than the sequencer has");
  }
  for (FragmentItem& item : fragment) {
    if (item.command) {
      rename_registers(*item.command, [&](int value) { return assigned->at(value); });
    }
  }
}

/// The input is never to blame for a field that is out of range.
void encode_own(const Command& command, std::vector<std::uint8_t>& stream) {
  try {
    encode(command, stream);
  } catch (const InputError& error) {
    throw InternalError(std::string("the compiler's own command cannot be encoded: ") +
                        error.what());
  }
}

}  // namespace

void encode_fragment(Fragment& fragment, std::vector<std::uint8_t>& stream) {
  drop_unused_scalars(fragment);
  assign_scalar_registers(fragment);

  std::map<int, std::int64_t> label_offsets;
  std::int64_t offset = std::ssize(stream);
  for (const FragmentItem& item : fragment) {
    if (item.command) {
      offset += encoded_bytes(*item.command);
    } else if (item.label >= 0) {
      label_offsets[item.label] = offset;
    }
  }
  for (const FragmentItem& item : fragment) {
    if (item.command && item.label >= 0) {
      auto branch = as<command::BranchOf<Operand>>(*item.command);
      branch.distance = label_offsets.at(item.label) - std::ssize(stream);
      encode_own(make_command(branch), stream);
    } else if (item.command) {
      encode_own(*item.command, stream);
    }
  }
  fragment.clear();
}

}  // namespace vnpu::compiler
