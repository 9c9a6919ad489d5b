#include "testbench/boot/gdb_stub.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace vnpu::testbench {
namespace {

// GDB's numbers for RISC-V registers.
constexpr uint32_t kPcNumber = 32;
constexpr uint32_t kFirstCsrNumber = 65;

constexpr uint32_t kInstructionsBetweenPolls = 1U << 14;
constexpr std::string_view kDescriptionQuery = "qXfer:features:read:target.xml:";

/// Takes a hexadecimal number and the separator after it. 0 if there is none.
uint32_t take_number(std::string_view& text) {
  uint32_t value = 0;
  const char* end = std::from_chars(text.begin(), text.end(), value, 16).ptr;
  text.remove_prefix(std::min(text.size(), static_cast<size_t>(end - text.begin()) + 1));
  return value;
}

template <typename Range>
std::string to_hex_digits(const Range& bytes) {
  std::string digits;
  for (const auto byte : bytes) {
    digits += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  }
  return digits;
}

std::vector<uint8_t> from_hex_digits(std::string_view digits) {
  std::vector<uint8_t> bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    std::string_view pair = digits.substr(0, 2);
    bytes.push_back(static_cast<uint8_t>(take_number(pair)));
  }
  return bytes;
}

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

/// Empty for what is not supported.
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

}  // namespace

GdbStub::GdbStub(GdbConnection& connection, hw::Cpu& cpu, std::function<void()> kill)
    : connection_(connection), cpu_(cpu), kill_(std::move(kill)) {
  cpu_.set_debugger(*this);
}

bool GdbStub::before_instruction() {
  if (!std::exchange(started_, true)) {
    serve();
  } else if (const std::optional<std::string> reason = reason_to_stop()) {
    stop(*reason);
  }
  // On RISC-V a watchpoint fires before the access; gdb then steps over it and compares values.
  if (const std::optional<std::string> reason = watchpoint_hit()) {
    stop(*reason);
  }
  return attached_;
}

std::optional<std::string> GdbStub::reason_to_stop() {
  if (stepping_ || std::ranges::any_of(points_, [&](const Point& point) {
        return point.type < '2' && point.address == cpu_.hart().pc;
      })) {
    return "S05";  // SIGTRAP
  }
  if (++instructions_ % kInstructionsBetweenPolls == 0 && connection_.is_interrupted()) {
    return "S02";  // SIGINT
  }
  return std::nullopt;
}

std::optional<std::string> GdbStub::watchpoint_hit() {
  if (std::ranges::none_of(points_, [](const Point& point) { return point.type >= '2'; })) {
    return std::nullopt;
  }
  uint32_t bits = 0;
  cpu_.debug_transfer(cpu_.hart().pc, {reinterpret_cast<uint8_t*>(&bits), sizeof bits}, false);
  const std::optional<hw::rv32::DataAccess> access = cpu_.hart().access_of(bits);
  if (!access) {
    return std::nullopt;
  }
  for (const Point& point : points_) {
    if ((point.type == '4' || point.type == (access->is_write ? '2' : '3')) &&
        (access->address - point.address < point.bytes ||
         point.address - access->address < access->bytes)) {
      return fmt::format("T05{}:{:x};", std::array{"watch", "rwatch", "awatch"}[point.type - '2'],
                         std::max(point.address, access->address));
    }
  }
  return std::nullopt;
}

void GdbStub::stop(const std::string& reason) {
  if (attached_) {
    last_stop_ = reason;
    connection_.send(reason);
    serve();
  }
}

/// Answers packets until the CPU is to go on.
void GdbStub::serve() {
  while (const std::optional<std::string> packet = connection_.receive()) {
    const char command = packet->empty() ? ' ' : packet->front();
    if (std::string_view("cCsS").find(command) != std::string_view::npos) {
      stepping_ = command == 's' || command == 'S';
      return;
    }
    if (command == 'k' || packet->starts_with("vKill")) {
      kill_();
    } else if (command != 'D') {
      connection_.send(answer(*packet));
      continue;
    }
    connection_.send("OK");
    break;
  }
  attached_ = false;
}

std::string GdbStub::answer(std::string_view packet) {
  const char command = packet.empty() ? ' ' : packet.front();
  std::string_view rest = packet.substr(std::min<size_t>(packet.size(), 1));
  const auto status = [](bool ok) { return ok ? "OK" : "E01"; };
  const uint32_t first = take_number(rest);
  switch (command) {
    case '?':
      return last_stop_;
    case 'g': {
      std::string digits;
      for (uint32_t number = 0; number <= kPcNumber; ++number) {
        digits += read_register(number);
      }
      return digits;
    }
    case 'p':
      return read_register(first);
    case 'P':
      return status(write_register(first, rest));
    case 'm':
      return read_memory(first, take_number(rest));
    case 'M': {
      const uint32_t count = take_number(rest);
      std::vector<uint8_t> bytes = from_hex_digits(rest);
      return status(bytes.size() == count && cpu_.debug_transfer(first, bytes, true));
    }
    case 'Z':
    case 'z': {
      const Point point{static_cast<char>('0' + (first % 8)), take_number(rest), take_number(rest)};
      std::erase(points_, point);
      if (command == 'Z') {
        points_.push_back(point);
      }
      return "OK";
    }
    case 'H':  // there is one thread
    case 'T':
      return "OK";
    default:
      return answer_query(packet);
  }
}

std::string GdbStub::read_register(uint32_t number) {
  const hw::rv32::Hart& hart = cpu_.hart();
  std::optional<uint32_t> value = hart.csr.read(number - kFirstCsrNumber, hart.executed());
  if (number <= kPcNumber) {
    value = number == kPcNumber ? hart.pc : hart.x[number];
  }
  return value ? fmt::format("{:08x}", __builtin_bswap32(*value)) : "E01";
}

bool GdbStub::write_register(uint32_t number, std::string_view digits) {
  hw::rv32::Hart& hart = cpu_.hart();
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
std::string GdbStub::read_memory(uint32_t address, uint32_t bytes) {
  const size_t wanted = 2 * std::min<size_t>(bytes, GdbConnection::kMaxPacketBytes / 2);
  const size_t skipped = 2 * size_t{address % 4};
  std::string digits;
  std::array<uint8_t, 4> word{};
  for (uint64_t at = address & ~3U;
       digits.size() < skipped + wanted && cpu_.debug_transfer(at, word, false);
       at += word.size()) {
    digits += to_hex_digits(word);
  }
  return digits.empty() ? "E01" : digits.substr(skipped, wanted);
}

void GdbStub::report_exit(int32_t code) {
  if (attached_) {
    // gdb takes one byte, and a failure must not look like success.
    connection_.send(fmt::format("W{:02x}", code >= 0 && code <= UINT8_MAX ? code : UINT8_MAX));
  }
}

void GdbStub::report_failure(const std::string& message) {
  if (attached_) {
    connection_.send("O" + to_hex_digits(message + "\n"));
    stop("S06");  // SIGABRT
  }
  if (attached_) {
    connection_.send("X06");
  }
}

}  // namespace vnpu::testbench
