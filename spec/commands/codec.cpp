#include "spec/commands/codec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "spec/commands/scalar.hpp"
#include "spec/support/error.hpp"

namespace vnpu {
namespace {

struct OpcodeEntry {
  const CommandInfo* info = nullptr;
  std::int64_t field_bytes = 0;
};

const OpcodeEntry& entry_of(std::uint8_t opcode) {
  static const auto entries = [] {
    std::array<OpcodeEntry, 256> table{};
    for (const CommandInfo& info : command_table()) {
      OpcodeEntry& entry = table[static_cast<std::size_t>(info.opcode)];
      entry.info = &info;
      for (const FieldInfo& field : info.fields) {
        entry.field_bytes += size_of(field.storage);
      }
    }
    return table;
  }();
  return entries[opcode];
}

std::int64_t padded_bytes(const OpcodeEntry& entry, std::int64_t additions) {
  const std::int64_t bytes = kCommandHeaderBytes + entry.field_bytes + 2 * additions;
  return (bytes + kCommandAlignment - 1) / kCommandAlignment * kCommandAlignment;
}

std::int64_t count_additions(const Command& command) {
  const std::size_t used = info_of(command.opcode).fields.size();
  return std::ranges::count_if(std::span(command.fields).first(used),
                               [](const Operand& field) { return field.scalar_register != 0; });
}

std::string out_of_range(const CommandInfo& info, const FieldInfo& field, std::int64_t value) {
  return fmt::format("{}: {} is out of range for `{}`", info.name, value, field.name);
}

template <typename Stored>
std::int64_t read_stored(const std::uint8_t* bytes) {
  Stored value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

std::int64_t read_field(Storage storage, const std::uint8_t* bytes) {
  switch (storage) {
    case Storage::u16:
      return read_stored<std::uint16_t>(bytes);
    case Storage::u32:
      return read_stored<std::uint32_t>(bytes);
    case Storage::i32:
      return read_stored<std::int32_t>(bytes);
    case Storage::i64:
      return read_stored<std::int64_t>(bytes);
    default:
      return *bytes;
  }
}

/// `bytes` is one whole command with a known opcode.
std::string decode_body(const CommandInfo& info, std::span<const std::uint8_t> bytes,
                        Command& command) {
  std::size_t at = kCommandHeaderBytes;
  for (std::size_t i = 0; i < info.fields.size(); ++i) {
    const FieldInfo& field = info.fields[i];
    command.fields[i] = read_field(field.storage, &bytes[at]);
    // Any other field holds whatever its bytes can.
    if (!takes_register(field) && !fits(field, command.fields[i].constant)) {
      return out_of_range(info, field, command.fields[i].constant);
    }
    at += size_of(field.storage);
  }
  std::size_t first_free_field = 0;
  for (int addition = 0; addition < bytes[1]; ++addition, at += 2) {
    const std::size_t field = bytes[at];
    const int added = bytes[at + 1];
    if (field < first_free_field || field >= info.fields.size() ||
        !takes_register(info.fields[field]) || added == 0 || added >= kScalarRegisters) {
      return fmt::format("{}: register {} cannot be added to field {}", info.name, added, field);
    }
    command.fields[field].scalar_register = added;
    first_free_field = field + 1;
  }
  if (std::ranges::any_of(bytes.subspan(at), [](std::uint8_t byte) { return byte != 0; })) {
    return fmt::format("{}: the padding is not zero", info.name);
  }
  return {};
}

}  // namespace

const CommandInfo* find_command(std::uint8_t opcode) { return entry_of(opcode).info; }

const CommandInfo& info_of(Opcode opcode) {
  return *find_command(static_cast<std::uint8_t>(opcode));
}

std::int64_t size_of(Storage storage) {
  switch (storage) {
    case Storage::u16:
      return 2;
    case Storage::u32:
    case Storage::i32:
      return 4;
    case Storage::i64:
      return 8;
    default:
      return 1;
  }
}

bool takes_register(const FieldInfo& field) {
  return field.storage != Storage::scalar_register && field.storage != Storage::enumeration;
}

bool fits(const FieldInfo& field, std::int64_t value) {
  switch (field.storage) {
    case Storage::i64:
      return true;
    case Storage::i32:
      return value == static_cast<std::int32_t>(value);
    case Storage::scalar_register:
      return value >= 0 && value < kScalarRegisters;
    case Storage::enumeration:
      return value >= 0 && value < std::ssize(field.enumeration->values);
    default:
      return value >= 0 && (value >> (8 * size_of(field.storage))) == 0;
  }
}

std::optional<std::int64_t> encoded_bytes(std::uint8_t opcode, std::uint8_t additions) {
  const OpcodeEntry& entry = entry_of(opcode);
  if (entry.info == nullptr) {
    return std::nullopt;
  }
  return padded_bytes(entry, additions);
}

std::int64_t encoded_bytes(const Command& command) {
  return padded_bytes(entry_of(static_cast<std::uint8_t>(command.opcode)),
                      count_additions(command));
}

void encode(const Command& command, std::vector<std::uint8_t>& stream) {
  const CommandInfo& info = info_of(command.opcode);
  const OpcodeEntry& entry = entry_of(static_cast<std::uint8_t>(command.opcode));
  // A field has up to 8 bytes, and its addition 2.
  std::array<std::uint8_t, kCommandHeaderBytes + (10 * kMaxFields) + kCommandAlignment> bytes{
      static_cast<std::uint8_t>(command.opcode)};
  std::size_t next_field = kCommandHeaderBytes;
  std::size_t next_addition = kCommandHeaderBytes + entry.field_bytes;
  for (std::size_t i = 0; i < info.fields.size(); ++i) {
    const FieldInfo& field = info.fields[i];
    const auto [constant, added] = command.fields[i];
    if (!fits(field, constant)) {
      throw InputError(out_of_range(info, field, constant));
    }
    for (std::int64_t byte = 0, size = size_of(field.storage); byte < size; ++byte) {
      bytes[next_field++] = static_cast<std::uint8_t>(constant >> (8 * byte));
    }
    if (added == 0) {
      continue;
    }
    if (!takes_register(field) || added < 0 || added >= kScalarRegisters) {
      throw InputError(
          fmt::format("{}: register {} cannot be added to `{}`", info.name, added, field.name));
    }
    bytes[next_addition++] = static_cast<std::uint8_t>(i);
    bytes[next_addition++] = static_cast<std::uint8_t>(added);
    ++bytes[1];
  }
  stream.insert(stream.end(), bytes.begin(), bytes.begin() + padded_bytes(entry, bytes[1]));
}

Decoded decode(std::span<const std::uint8_t> stream) {
  Decoded decoded;
  if (stream.size() < kCommandHeaderBytes) {
    decoded.error = "the stream ends without an `end` command";
    return decoded;
  }
  const OpcodeEntry& entry = entry_of(stream[0]);
  if (entry.info == nullptr) {
    decoded.error = fmt::format("0x{:02x} is not an opcode", stream[0]);
    return decoded;
  }
  decoded.command.opcode = entry.info->opcode;
  decoded.bytes = padded_bytes(entry, stream[1]);
  if (decoded.bytes > std::ssize(stream)) {
    decoded.error = fmt::format("{}: needs {} bytes, but the stream has {} left", entry.info->name,
                                decoded.bytes, stream.size());
  } else {
    decoded.error = decode_body(*entry.info, stream.first(decoded.bytes), decoded.command);
  }
  return decoded;
}

std::string resolve(Command& command, const ScalarRegisters& registers) {
  const CommandInfo& info = info_of(command.opcode);
  for (std::size_t i = 0; i < info.fields.size(); ++i) {
    Operand& field = command.fields[i];
    if (field.scalar_register == 0) {
      continue;
    }
    field = evaluate(ScalarOperation::add, field.constant, registers[field.scalar_register]);
    if (!fits(info.fields[i], field.constant)) {
      return out_of_range(info, info.fields[i], field.constant);
    }
  }
  return {};
}

}  // namespace vnpu
