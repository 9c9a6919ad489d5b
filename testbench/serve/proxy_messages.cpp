#include "testbench/serve/proxy_messages.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "spec/support/error.hpp"
#include "testbench/serve/pci_config.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::size_t kProxyColumnBytes = kMostWireDescriptors * sizeof(std::uint64_t);

struct ProxyShape {
  std::size_t body_bytes;
  std::size_t fewest_descriptors;
  std::size_t most_descriptors;
};

/// By command.
constexpr std::array<ProxyShape, 8> kProxyShapes{{{3 * kProxyColumnBytes, 0, kMostWireDescriptors},
                                                  {8, 0, 0},
                                                  {12, 0, 0},
                                                  {12, 0, 0},
                                                  {24, 0, 0},
                                                  {24, 0, 0},
                                                  {0, 2, 2},
                                                  {0, 0, 0}}};

std::uint32_t proxy_command_of(WireView header) {
  const auto command = wire_field<std::uint32_t>(header, 0);
  if (command >= kProxyShapes.size() ||
      command == static_cast<std::uint32_t>(ProxyMessage::Command::reply)) {
    throw InputError(fmt::format("{:#x} is no command of x-pci-proxy-dev", command));
  }
  return command;
}

}  // namespace

std::size_t proxy_message_bytes(WireView header) {
  const std::uint32_t command = proxy_command_of(header);
  const auto body_bytes = wire_field<std::uint64_t>(header, 8);
  if (body_bytes != kProxyShapes.at(command).body_bytes) {
    throw InputError(fmt::format("command {} has a body of {} bytes, not {}", command,
                                 kProxyShapes.at(command).body_bytes, body_bytes));
  }
  return kWireHeaderBytes + body_bytes;
}

ProxyMessage decode_proxy_message(WireView bytes, std::size_t descriptors) {
  using enum ProxyMessage::Command;
  if (const std::size_t stated = proxy_message_bytes(bytes); stated != bytes.size()) {
    throw InputError(fmt::format("it has {} bytes, but its header says {}", bytes.size(), stated));
  }
  const std::uint32_t command = proxy_command_of(bytes);
  const ProxyShape& shape = kProxyShapes.at(command);
  if (descriptors < shape.fewest_descriptors || descriptors > shape.most_descriptors) {
    throw InputError(
        fmt::format("command {} cannot come with {} file descriptors", command, descriptors));
  }
  const WireView body = bytes.subspan(kWireHeaderBytes);
  ProxyMessage message{.command = static_cast<ProxyMessage::Command>(command)};
  if (message.command == memory_map) {
    for (std::size_t index = 0; index < descriptors; ++index) {
      const auto column = [&](std::size_t number) {
        return wire_field<std::uint64_t>(body, (number * kProxyColumnBytes) + (index * 8));
      };
      message.ranges.push_back(checked_range({column(0), column(1), column(2)}));
    }
  } else if (message.command == config_write || message.command == config_read) {
    message.address = wire_field<std::uint32_t>(body, 0);
    message.value = wire_field<std::uint32_t>(body, 4);
    message.bytes = wire_field<std::uint32_t>(body, 8);
    if (message.bytes > 4 || !PciConfig::holds(message.address, message.bytes)) {
      throw InputError(fmt::format("{} bytes at {:#x} are no access to configuration space",
                                   message.bytes, message.address));
    }
  } else if (message.command == bar_write || message.command == bar_read) {
    message.address = wire_field<std::uint64_t>(body, 0);
    message.value = wire_field<std::uint64_t>(body, 8);
    message.bytes = wire_field<std::uint32_t>(body, 16);
    if (message.bytes > 8 || !std::has_single_bit(message.bytes)) {
      throw InputError(
          fmt::format("an access to a BAR has 1, 2, 4 or 8 bytes, not {}", message.bytes));
    }
  }
  return message;
}

WireBytes proxy_reply(std::uint64_t value) {
  return wire_bytes(static_cast<std::uint32_t>(ProxyMessage::Command::reply), std::uint32_t{0},
                    std::uint64_t{sizeof value}, value);
}

}  // namespace vnpu::testbench
