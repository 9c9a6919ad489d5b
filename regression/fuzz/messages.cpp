// The messages that `vnpu serve` takes from QEMU. The first byte of an input chooses the transport
// and the number of file descriptors; the rest is the message.

#include <cstddef>
#include <cstdint>

#include "regression/fuzz/target.hpp"
#include "testbench/serve/pci_config.hpp"
#include "testbench/serve/proxy_messages.hpp"
#include "testbench/serve/vfio_messages.hpp"

namespace vnpu::fuzz {
namespace {

void expect_range(const testbench::GuestRange& range) {
  expect(range.bytes != 0 && range.address + (range.bytes - 1) >= range.address &&
             range.file_offset + range.bytes > range.file_offset,
         "a range is empty or wraps around");
}

void try_proxy_message(Input bytes, std::size_t descriptors) {
  using enum testbench::ProxyMessage::Command;
  const testbench::ProxyMessage message = testbench::decode_proxy_message(bytes, descriptors);
  expect(message.bytes <= sizeof message.value, "an access is wider than its value");
  expect(message.command != memory_map || message.ranges.size() == descriptors,
         "a range has no file");
  for (const testbench::GuestRange& range : message.ranges) {
    expect_range(range);
  }
  if (message.command == config_read || message.command == config_write) {
    testbench::PciConfig config(true);
    const auto offset = static_cast<std::uint32_t>(message.address);
    const std::uint32_t identity = config.read(0, 4);
    config.write(offset, message.bytes, static_cast<std::uint32_t>(message.value));
    expect(config.read(0, 4) == identity, "a write changed the device's identity");
  }
}

void try_vfio_message(Input bytes, std::size_t descriptors) {
  using enum testbench::VfioMessage::Command;
  const testbench::VfioMessage message = testbench::decode_vfio_message(bytes, descriptors);
  if (message.command == dma_map || message.command == dma_unmap) {
    expect_range(message.range);
  } else if (message.command == region_read || message.command == region_write) {
    const std::uint64_t size = testbench::vfio_region_bytes(message.index);
    expect(message.offset < size && message.offset + message.bytes <= size,
           "an access leaves its region");
    expect(message.index == testbench::kVfioConfigRegion || message.bytes <= 8,
           "a register access is too wide");
    expect(message.command == region_read || message.data.size() == message.bytes,
           "a write lacks its data");
  }
  expect(message.action == testbench::VfioMessage::InterruptAction::nothing ||
             testbench::vfio_vectors(message.index) != 0,
         "an action is for an interrupt that does not exist");
  const testbench::WireBytes reply =
      without_refusal([&] { return testbench::vfio_reply(bytes, message.data); });
  expect(reply.empty() || testbench::vfio_message_bytes(reply) == reply.size(),
         "a reply misstates its size");
}

}  // namespace

void try_input(Input input) {
  if (!input.empty()) {
    const auto try_message = (input[0] & 1) != 0 ? try_vfio_message : try_proxy_message;
    try_message(input.subspan(1), (input[0] >> 1) % 16);
  }
}

}  // namespace vnpu::fuzz
