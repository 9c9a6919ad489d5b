#include "testbench/serve/vfio_messages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "spec/pci.h"
#include "spec/support/error.hpp"
#include "testbench/serve/pci_config.hpp"

namespace vnpu::testbench {
namespace {

/// The protocol's default limit on the data of a message, and room for the headers.
constexpr std::size_t kLongestVfioMessageBytes = (std::size_t{1} << 20) + 64;

constexpr std::uint32_t kVfioTypeMask = 0xf;
constexpr std::uint32_t kVfioReplyType = 1;
constexpr std::uint32_t kVfioNoReply = 1U << 4;
constexpr std::uint32_t kVfioFailed = 1U << 5;

std::uint32_t vfio_index_below(WireView body, std::uint32_t count, const char* what) {
  const auto index = wire_field<std::uint32_t>(body, 8);
  if (index >= count) {
    throw InputError(fmt::format("a PCI device has no {} {}", what, index));
  }
  return index;
}

VfioMessage::InterruptAction vfio_interrupt_action(WireView body, std::uint32_t kind,
                                                   std::size_t descriptors) {
  using enum VfioMessage::InterruptAction;
  constexpr std::uint32_t kNoData = 1;
  constexpr std::uint32_t kBoolean = 2;
  constexpr std::uint32_t kEventfd = 4;
  constexpr std::uint32_t kMask = 8;
  constexpr std::uint32_t kUnmask = 16;
  constexpr std::uint32_t kTrigger = 32;
  const auto flags = wire_field<std::uint32_t>(body, 4);
  const auto start = wire_field<std::uint32_t>(body, 12);
  const auto count = wire_field<std::uint32_t>(body, 16);
  const std::uint32_t data = flags & (kNoData | kBoolean | kEventfd);
  const std::uint32_t verb = flags - data;
  const std::uint32_t vectors = vfio_vectors(kind);
  const bool is_allowed = verb == kTrigger || ((verb == kMask || verb == kUnmask) &&
                                               kind == kVfioIntx && data != kEventfd && count == 1);
  if (!std::has_single_bit(data) || !is_allowed || start != 0 || count > vectors ||
      descriptors > (data == kEventfd ? count : 0)) {
    throw InputError(fmt::format(
        "interrupts of kind {} cannot be set with flags {:#x}, start {}, count {} and {} file "
        "descriptors",
        kind, flags, start, count, descriptors));
  }
  if (count == 0) {
    return data == kNoData && vectors != 0 ? disable : nothing;
  }
  if (data == kEventfd) {
    return descriptors == 0 ? disable : assign;
  }
  if (data == kBoolean && wire_field<std::uint8_t>(body, 20) == 0) {
    return nothing;
  }
  if (verb == kTrigger) {
    return trigger;
  }
  return verb == kMask ? mask : unmask;
}

void decode_vfio_access(WireView body, VfioMessage& message) {
  constexpr std::size_t kFieldBytes = 16;
  message.offset = wire_field<std::uint64_t>(body, 0);
  message.index = vfio_index_below(body, kVfioRegions, "region");
  message.bytes = wire_field<std::uint32_t>(body, 12);
  message.data = body.subspan(kFieldBytes);
  const std::uint64_t size = vfio_region_bytes(message.index);
  const std::uint64_t longest = message.index == kVfioConfigRegion ? size : 8;
  if (message.bytes == 0 || message.bytes > longest || message.offset > size ||
      message.bytes > size - message.offset) {
    throw InputError(fmt::format("region {}, of {:#x} bytes, allows no access of {} at {:#x}",
                                 message.index, size, message.bytes, message.offset));
  }
  const bool is_write = message.command == VfioMessage::Command::region_write;
  if (message.data.size() != (is_write ? message.bytes : 0)) {
    throw InputError(fmt::format("a {} of {} bytes comes with {}", is_write ? "write" : "read",
                                 message.bytes, message.data.size()));
  }
}

}  // namespace

std::uint64_t vfio_region_bytes(std::uint32_t region) {
  if (region == kVfioConfigRegion) {
    return PciConfig::kBytes;
  }
  return region == VNPU_PCI_REGISTER_BAR ? VNPU_PCI_REGISTER_BAR_BYTES : 0;
}

std::size_t vfio_message_bytes(WireView header) {
  const auto bytes = wire_field<std::uint32_t>(header, 4);
  if (bytes < kWireHeaderBytes || bytes > kLongestVfioMessageBytes) {
    throw InputError(fmt::format("a vfio-user message has from {} to {} bytes, not {}",
                                 kWireHeaderBytes, kLongestVfioMessageBytes, bytes));
  }
  return bytes;
}

VfioMessage decode_vfio_message(WireView bytes, std::size_t descriptors) {
  using enum VfioMessage::Command;
  if (const std::size_t stated = vfio_message_bytes(bytes); stated != bytes.size()) {
    throw InputError(fmt::format("it has {} bytes, but its header says {}", bytes.size(), stated));
  }
  if ((wire_field<std::uint32_t>(bytes, 8) & kVfioTypeMask) != 0) {
    throw InputError("it is not a command, and the server has sent none that it could answer");
  }
  VfioMessage message{.command = VfioMessage::Command{wire_field<std::uint16_t>(bytes, 2)}};
  if (descriptors > (message.command == dma_map || message.command == set_interrupts ? 1U : 0U)) {
    throw InputError(fmt::format("command {} cannot come with {} file descriptors",
                                 static_cast<int>(message.command), descriptors));
  }
  const WireView body = bytes.subspan(kWireHeaderBytes);
  const auto quad = [&](std::size_t offset) { return wire_field<std::uint64_t>(body, offset); };
  switch (message.command) {
    case version:
      message.major_version = static_cast<std::uint16_t>(wire_field<std::uint32_t>(body, 0));
      break;
    case dma_map: {
      const auto flags = wire_field<std::uint32_t>(body, 4);
      message.range =
          checked_range({quad(16), quad(24), quad(8), (flags & 1) != 0, (flags & 2) != 0});
      break;
    }
    case dma_unmap:
      if (const auto flags = wire_field<std::uint32_t>(body, 4); flags != 0) {
        throw InputError(fmt::format("an unmapping takes no flags, but has {:#x}", flags));
      }
      message.range = checked_range({quad(8), quad(16)});
      break;
    case region_info:
      message.index = vfio_index_below(body, kVfioRegions, "region");
      break;
    case interrupt_info:
    case set_interrupts:
      message.index = vfio_index_below(body, kVfioInterruptKinds, "interrupts of kind");
      if (message.command == set_interrupts) {
        message.action = vfio_interrupt_action(body, message.index, descriptors);
      }
      break;
    case region_read:
    case region_write:
      decode_vfio_access(body, message);
      break;
    default:
      break;
  }
  return message;
}

WireBytes vfio_reply(WireView header, WireView body, int error) {
  if ((wire_field<std::uint32_t>(header, 8) & kVfioNoReply) != 0) {
    return {};
  }
  const auto identity_and_command = wire_field<std::uint32_t>(header, 0);
  WireBytes reply =
      wire_bytes(identity_and_command, static_cast<std::uint32_t>(kWireHeaderBytes + body.size()),
                 kVfioReplyType | (error != 0 ? kVfioFailed : 0), error);
  reply.resize(kWireHeaderBytes + body.size());
  std::ranges::copy(body, reply.begin() + kWireHeaderBytes);
  return reply;
}

}  // namespace vnpu::testbench
