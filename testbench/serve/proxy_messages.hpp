// The messages of QEMU 7.2's x-pci-proxy-dev, as its include/hw/remote/mpqemu-link.h defines them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "testbench/serve/wire.hpp"

namespace vnpu::testbench {

struct ProxyMessage {
  enum class Command : std::uint8_t {
    memory_map,
    reply,
    config_write,
    config_read,
    bar_write,
    bar_read,
    irqfd,
    reset,
  };

  Command command = Command::reset;
  std::uint64_t address = 0;  // an offset into configuration space, or a bus address
  std::uint32_t bytes = 0;
  std::uint64_t value = 0;
  std::vector<GuestRange> ranges;  // all of the guest's memory, a range for each descriptor
};

/// The size of the whole message that starts with this header. Throws InputError.
std::size_t proxy_message_bytes(WireView header);

/// Decodes any bytes that came with so many file descriptors, or throws InputError.
ProxyMessage decode_proxy_message(WireView bytes, std::size_t descriptors);

WireBytes proxy_reply(std::uint64_t value);

}  // namespace vnpu::testbench
