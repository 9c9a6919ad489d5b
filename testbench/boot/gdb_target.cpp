#include "testbench/boot/gdb_target.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "testbench/boot/gdb_connection.hpp"

namespace vnpu::testbench::gdb {
namespace {

// GDB's numbers for RISC-V registers.
constexpr uint32_t kPcNumber = 32;
constexpr uint32_t kFirstCsrNumber = 65;

constexpr std::string_view kDescriptionQuery = "qXfer:features:read:target.xml:";

std::string register_description() {
  const auto line = [](std::string_view name, uint32_t number, std::string_view type) {
    return fmt::format(R"(<reg name="{}" bitsize="32" regnum="{}" type="{}"/>)", name, number,
                       type);
  };
  std::string xml = R"(<?xml version="1.0"?><target version="1.0">)"
                    R"(<architecture>riscv:rv32</architecture><osabi>none</osabi>)"
                    R"(<feature name="org.gnu.gdb.riscv.cpu">)";
  for (uint32_t number = 0; number < kPcNumber; ++number) {
    xml += line(fmt::format("x{}", number), number, "int");
  }
  xml += line("pc", kPcNumber, "code_ptr") + R"(</feature><feature name="org.gnu.gdb.riscv.csr">)";
  for (const hw::rv32::CsrName& csr : hw::rv32::kCsrNames) {
    xml += line(csr.name, kFirstCsrNumber + csr.number, "int");
  }
  return xml + "</feature></target>";
}

std::string answer_query(std::string_view packet) {
  if (packet.starts_with("qSupported")) {
    return fmt::format("PacketSize={:x};qXfer:features:read+", GdbConnection::kMaxPacketBytes);
  }
  if (packet.starts_with(kDescriptionQuery)) {
    packet.remove_prefix(kDescriptionQuery.size());
    const std::string xml = register_description();
    const size_t offset = std::min<size_t>(take_number(packet), xml.size());
    const std::string part = xml.substr(offset, take_number(packet));
    return (offset + part.size() == xml.size() ? "l" : "m") + part;
  }
  return packet == "qAttached" ? "0" : "";  // so that leaving gdb ends the simulation
}

std::string read_register(hw::Cpu& cpu, uint32_t number) {
  const hw::rv32::Hart& hart = cpu.hart();
  std::optional<uint32_t> value = hart.csr.read(number - kFirstCsrNumber, hart.executed());
  if (number <= kPcNumber) {
    value = number == kPcNumber ? hart.pc : hart.x[number];
  }
  return value ? fmt::format("{:08x}", __builtin_bswap32(*value)) : "E01";
}

bool write_register(hw::Cpu& cpu, uint32_t number, std::string_view digits) {
  hw::rv32::Hart& hart = cpu.hart();
  const uint32_t value = __builtin_bswap32(take_number(digits));
  if (number == kPcNumber) {
    hart.pc = value & ~1U;
  } else if (number < kPcNumber) {
    hart.x[number] = number == 0 ? 0 : value;
  } else {
    return hart.csr.write(number - kFirstCsrNumber, value, hart.executed());
  }
  return true;
}

/// By whole words, which is all that a device need offer. The answer may be short.
std::string read_memory(hw::Cpu& cpu, uint32_t address, uint32_t bytes) {
  const size_t wanted = 2 * std::min<size_t>(bytes, GdbConnection::kMaxPacketBytes / 2);
  const size_t skipped = 2 * size_t{address % 4};
  std::string digits;
  std::array<uint8_t, 4> word{};
  for (uint64_t at = address & ~3U;
       digits.size() < skipped + wanted && cpu.debug_transfer(at, word, false); at += word.size()) {
    digits += to_hex({reinterpret_cast<const char*>(word.data()), word.size()});
  }
  return digits.empty() ? "E01" : digits.substr(skipped, wanted);
}

}  // namespace

uint32_t take_number(std::string_view& text) {
  uint32_t value = 0;
  const char* end = std::from_chars(text.begin(), text.end(), value, 16).ptr;
  text.remove_prefix(std::min(text.size(), static_cast<size_t>(end - text.begin()) + 1));
  return value;
}

std::string to_hex(std::string_view bytes) {
  std::string digits;
  for (const char byte : bytes) {
    digits += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  }
  return digits;
}

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    std::string_view pair = digits.substr(0, 2);
    bytes += static_cast<char>(take_number(pair));
  }
  return bytes;
}

std::string answer(hw::Cpu& cpu, std::string_view packet) {
  const char command = packet.empty() ? ' ' : packet.front();
  std::string_view rest = packet.substr(std::min<size_t>(packet.size(), 1));
  const auto status = [](bool ok) { return ok ? "OK" : "E01"; };
  const uint32_t first = take_number(rest);
  switch (command) {
    case 'g': {
      std::string digits;
      for (uint32_t number = 0; number <= kPcNumber; ++number) {
        digits += read_register(cpu, number);
      }
      return digits;
    }
    case 'p':
      return read_register(cpu, first);
    case 'P':
      return status(write_register(cpu, first, rest));
    case 'm':
      return read_memory(cpu, first, take_number(rest));
    case 'M': {
      const uint32_t count = take_number(rest);
      std::string bytes = from_hex(rest);
      return status(
          bytes.size() == count &&
          cpu.debug_transfer(first, {reinterpret_cast<uint8_t*>(bytes.data()), count}, true));
    }
    case 'H':  // there is one thread
    case 'T':
      return "OK";
    default:
      return answer_query(packet);
  }
}

}  // namespace vnpu::testbench::gdb
