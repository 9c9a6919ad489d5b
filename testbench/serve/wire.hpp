// What the messages of both transports have in common. They are in the host's byte order.
#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "spec/support/error.hpp"

namespace vnpu::testbench {

using WireView = std::span<const std::uint8_t>;
using WireBytes = std::vector<std::uint8_t>;

/// Both protocols start each message with a header of this size.
inline constexpr std::size_t kWireHeaderBytes = 16;
inline constexpr std::size_t kMostWireDescriptors = 8;

/// Throws InputError if `bytes` end before the field does.
template <typename Field>
Field wire_field(WireView bytes, std::size_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(Field)) {
    throw InputError(fmt::format("it has {} bytes, but needs a field of {} at offset {}",
                                 bytes.size(), sizeof(Field), offset));
  }
  Field value{};
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

/// The fields one after another, without padding.
template <typename... Fields>
WireBytes wire_bytes(const Fields&... fields) {
  WireBytes bytes((sizeof(Fields) + ...));
  std::size_t offset = 0;
  ((std::memcpy(&bytes[offset], &fields, sizeof fields), offset += sizeof fields), ...);
  return bytes;
}

/// A range of the guest's bus addresses, and where it is in the file that holds it.
struct GuestRange {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::uint64_t file_offset = 0;
  bool readable = true;
  bool writable = true;
};

/// Throws InputError if the range is empty, or wraps around.
inline GuestRange checked_range(const GuestRange& range) {
  if (range.bytes == 0 || range.bytes - 1 > UINT64_MAX - range.address ||
      range.bytes > UINT64_MAX - range.file_offset) {
    throw InputError(fmt::format("{:#x} bytes at address {:#x} and file offset {:#x} are no range",
                                 range.bytes, range.address, range.file_offset));
  }
  return range;
}

}  // namespace vnpu::testbench
