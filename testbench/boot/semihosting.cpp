#include "testbench/boot/semihosting.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <utility>

#include "spec/address_map.h"

namespace vnpu::testbench {
namespace {

enum class HostCall : std::uint32_t {
  open = 0x01,
  close = 0x02,
  write_character = 0x03,
  write_string = 0x04,
  write = 0x05,
  read = 0x06,
  read_character = 0x07,
  is_error = 0x08,
  is_terminal = 0x09,
  seek = 0x0a,
  length = 0x0c,
  remove = 0x0e,
  rename = 0x0f,
  clock = 0x10,
  time = 0x11,
  error = 0x13,
  command_line = 0x15,
  heap_info = 0x16,
  exit = 0x18,
  exit_extended = 0x20,
  elapsed = 0x30,
  tick_frequency = 0x31,
};

using FileKind = FirmwareHost::FileRequest::Kind;

/// slli x0, x0, 0x1f; ebreak; srai x0, x0, 7.
constexpr std::array<std::uint32_t, 3> kCallSequence = {0x01f01013, 0x00100073, 0x40705013};
constexpr int kOperationRegister = 10;
constexpr int kParameterRegister = 11;
constexpr std::uint32_t kCallFailed = UINT32_MAX;
constexpr std::uint32_t kApplicationExit = 0x20026;
constexpr std::string_view kFeatures = "SHFB\x01";  // SYS_EXIT_EXTENDED
constexpr std::uint32_t kPieceBytes = 1U << 16;
constexpr std::uint32_t kLongestNameBytes = 4096;
constexpr std::size_t kMostOpenFiles = 256;

/// For r, r+, w, w+, a and a+, each of which has a binary twin.
constexpr std::array kOpenFlags = {O_RDONLY,
                                   O_RDWR,
                                   O_WRONLY | O_CREAT | O_TRUNC,
                                   O_RDWR | O_CREAT | O_TRUNC,
                                   O_WRONLY | O_CREAT | O_APPEND,
                                   O_RDWR | O_CREAT | O_APPEND};

template <typename Value>
std::string little_endian(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// On silicon the host reaches memory through the CPU, so the CPU's rules apply to it.
void show_as_own_access(const hw::rv32::Hart& hart, std::uint32_t address, std::uint32_t bytes,
                        bool is_write) {
  if (hart.observer == nullptr || hart.direct(address, bytes) == nullptr) {
    return;
  }
  const hw::CodeSite site{hart.pc, hart.calls.trace()};
  for (std::uint32_t done = 0; done < bytes; done += 4) {
    const std::uint32_t count = std::min(bytes - done, 4U);
    if (is_write) {
      hart.observer->storing({.address = address + done, .bytes = count}, site);
    } else {
      hart.observer->loading(address + done, count, site);
    }
  }
}

}  // namespace

Semihosting::Semihosting(hw::Cpu& cpu, FirmwareHost& host, std::function<void(std::int32_t)> exit)
    : cpu_(cpu), host_(host), exit_(std::move(exit)) {}

bool Semihosting::serve() {
  hw::rv32::Hart& hart = cpu_.hart();
  std::array<std::uint32_t, 3> around{};
  if (!cpu_.debug_transfer(hart.pc - 4, {reinterpret_cast<uint8_t*>(around.data()), sizeof around},
                           false) ||
      around != kCallSequence) {
    return false;
  }
  parameter_ = hart.x[kParameterRegister];
  try {
    hart.x[kOperationRegister] = perform(hart.x[kOperationRegister]);
  } catch (const Failure& failure) {
    error_ = failure.error;
    hart.x[kOperationRegister] = kCallFailed;
  }
  return true;
}

std::uint32_t Semihosting::perform(std::uint32_t operation) {
  const auto ticks = static_cast<std::uint64_t>(
      std::llround(sc_core::sc_time_stamp().to_seconds() * VNPU_TIMER_HZ));
  switch (static_cast<HostCall>(operation)) {
    case HostCall::open:
      return open();
    case HostCall::close:
      file();
      files_.erase(field(0));
      return 0;
    case HostCall::write_character:
      host_.print(load(parameter_, 1).front());
      return 0;
    case HostCall::write_string:
      for (char next = 0; (next = load(parameter_++, 1).front()) != 0;) {
        host_.print(next);
      }
      return 0;
    case HostCall::write:
      return transfer(true);
    case HostCall::read:
      return transfer(false);
    case HostCall::read_character: {
      const std::optional<std::uint8_t> byte = host_.await_input();
      return byte ? *byte : kCallFailed;
    }
    case HostCall::is_error:
      return field(0) >> 31;
    case HostCall::is_terminal:
      return file().kind == File::Kind::console ? 1 : 0;
    case HostCall::seek:
      file().position = field(1);
      return 0;
    case HostCall::length:
      return length();
    case HostCall::remove:
      ask({.kind = FileKind::remove, .path = name_at(0, 1)});
      return 0;
    case HostCall::rename:
      ask({.kind = FileKind::rename, .path = name_at(0, 1), .data = name_at(2, 3)});
      return 0;
    case HostCall::clock:
      return ticks / (VNPU_TIMER_HZ / 100);
    case HostCall::time:
      return ticks / VNPU_TIMER_HZ;
    case HostCall::error:
      return error_;
    case HostCall::command_line:
      if (field(1) == 0) {
        throw Failure{E2BIG};
      }
      store(field(0), std::string(1, '\0'));
      store(parameter_ + 4, little_endian(std::uint32_t{0}));
      return 0;
    case HostCall::heap_info:  // zeros, for "unknown"
      store(field(0), little_endian(std::array<std::uint32_t, 4>{}));
      return 0;
    case HostCall::exit:
      exit_(parameter_ == kApplicationExit ? 0 : 1);
      return 0;
    case HostCall::exit_extended:
      exit_(field(0) == kApplicationExit ? static_cast<std::int32_t>(field(1)) : 1);
      return 0;
    case HostCall::elapsed:
      store(parameter_, little_endian(ticks));
      return 0;
    case HostCall::tick_frequency:
      return VNPU_TIMER_HZ;
  }
  throw Failure{EINVAL};  // SYS_SYSTEM and SYS_TMPNAM among them
}

std::string Semihosting::load(std::uint32_t address, std::uint32_t bytes) {
  std::string text(bytes, '\0');
  if (bytes > 0 &&
      !cpu_.debug_transfer(address, {reinterpret_cast<uint8_t*>(text.data()), bytes}, false)) {
    throw Failure{EFAULT};
  }
  show_as_own_access(cpu_.hart(), address, bytes, false);
  return text;
}

void Semihosting::store(std::uint32_t address, std::string bytes) {
  if (!bytes.empty() &&
      !cpu_.debug_transfer(address, {reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()},
                           true)) {
    throw Failure{EFAULT};
  }
  show_as_own_access(cpu_.hart(), address, static_cast<std::uint32_t>(bytes.size()), true);
}

std::uint32_t Semihosting::field(std::uint32_t index) {
  std::uint32_t value = 0;
  std::memcpy(&value, load(parameter_ + (4 * index), sizeof value).data(), sizeof value);
  return value;
}

std::string Semihosting::name_at(std::uint32_t address_field, std::uint32_t length_field) {
  if (field(length_field) > kLongestNameBytes) {
    throw Failure{EINVAL};
  }
  return load(field(address_field), field(length_field));
}

FirmwareHost::FileAnswer Semihosting::ask(const FirmwareHost::FileRequest& request) {
  FirmwareHost::FileAnswer answer = host_.request(request);
  if (answer.error != 0) {
    throw Failure{answer.error};
  }
  return answer;
}

Semihosting::File& Semihosting::file() {
  const auto found = files_.find(field(0));
  if (found == files_.end()) {
    throw Failure{EBADF};
  }
  return found->second;
}

std::uint32_t Semihosting::open() {
  const std::uint32_t mode = field(1) / 2;
  if (mode >= kOpenFlags.size()) {
    throw Failure{EINVAL};
  }
  if (files_.size() >= kMostOpenFiles) {
    throw Failure{EMFILE};
  }
  File opened{.path = name_at(0, 2), .flags = kOpenFlags.at(mode)};
  if (opened.path == ":semihosting-features") {
    if (opened.flags != O_RDONLY) {
      throw Failure{EACCES};
    }
    opened.kind = File::Kind::features;
  } else if (opened.path != ":tt") {
    opened.kind = File::Kind::host;
    ask({.kind = FileKind::open, .path = opened.path, .flags = opened.flags});
    opened.flags &= ~(O_CREAT | O_TRUNC);
  }
  std::uint32_t handle = 3;
  while (files_.contains(handle)) {
    ++handle;
  }
  files_[handle] = std::move(opened);
  return handle;
}

/// Returns the number of bytes that were not moved.
std::uint32_t Semihosting::transfer(bool is_write) {
  std::uint32_t address = field(1);
  std::uint32_t left = field(2);
  try {
    for (File& used = file(); left > 0;) {
      const std::uint32_t wanted = std::min(left, kPieceBytes);
      const std::string piece = is_write ? load(address, wanted) : read_piece(used, wanted);
      if (is_write) {
        write_piece(used, piece);
      } else {
        store(address, piece);
      }
      used.position += std::ssize(piece);
      address += piece.size();
      left -= piece.size();
      if (piece.size() < wanted) {
        break;
      }
    }
  } catch (const Failure& failure) {
    error_ = failure.error;
  }
  return left;
}

std::string Semihosting::read_piece(File& from, std::uint32_t bytes) {
  if (from.kind == File::Kind::host) {
    return ask({FileKind::read, from.path, from.flags, from.position, bytes}).data;
  }
  if (from.kind == File::Kind::features) {
    return std::string(kFeatures.substr(std::min(from.position, std::ssize(kFeatures)), bytes));
  }
  std::string line;
  while (line.size() < bytes && !line.ends_with('\n')) {
    const std::optional<std::uint8_t> byte = host_.await_input();
    if (!byte) {
      break;
    }
    line += static_cast<char>(*byte);
  }
  return line;
}

void Semihosting::write_piece(File& to, const std::string& bytes) {
  if (to.kind == File::Kind::features) {
    throw Failure{EBADF};
  }
  if (to.kind == File::Kind::host) {
    ask({FileKind::write, to.path, to.flags, to.position, 0, bytes});
  } else {
    std::ranges::for_each(bytes, [&](char each) { host_.print(each); });
  }
}

std::uint32_t Semihosting::length() {
  const File& measured = file();
  if (measured.kind == File::Kind::host) {
    return ask({FileKind::length, measured.path, measured.flags}).length;
  }
  return measured.kind == File::Kind::features ? kFeatures.size() : 0;
}

}  // namespace vnpu::testbench
