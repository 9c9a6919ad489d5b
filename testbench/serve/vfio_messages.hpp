// The messages of the vfio-user protocol, version 0, as QEMU's docs/interop/vfio-user.rst has them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "testbench/serve/wire.hpp"

namespace vnpu::testbench {

/// The numbers that vfio-user takes from Linux's VFIO, for a PCI device.
inline constexpr std::uint32_t kVfioConfigRegion = 7;
inline constexpr std::uint32_t kVfioRegions = 9;
inline constexpr std::uint32_t kVfioIntx = 0;
inline constexpr std::uint32_t kVfioMsi = 1;
inline constexpr std::uint32_t kVfioErrorInterrupt = 3;
inline constexpr std::uint32_t kVfioInterruptKinds = 5;

struct VfioMessage {
  enum class Command : std::uint16_t {
    version = 1,
    dma_map = 2,
    dma_unmap = 3,
    device_info = 4,
    region_info = 5,
    interrupt_info = 7,
    set_interrupts = 8,
    region_read = 9,
    region_write = 10,
    reset = 13,
  };
  enum class InterruptAction : std::uint8_t { nothing, mask, unmask, assign, disable, trigger };

  Command command = Command::version;  // possibly none of the above
  std::uint16_t major_version = 0;
  GuestRange range;         // to map or unmap
  std::uint32_t index = 0;  // a region, or a kind of interrupt
  InterruptAction action = InterruptAction::nothing;
  std::uint64_t offset = 0;  // the access lies within the region
  std::uint32_t bytes = 0;
  WireView data;  // of a write, within the message
};

/// The size of one of the NPU's regions; 0 for one that it lacks.
std::uint64_t vfio_region_bytes(std::uint32_t region);

/// How many interrupts of a kind it has. That for errors never fires, but QEMU warns without it.
inline std::uint32_t vfio_vectors(std::uint32_t kind) {
  return kind == kVfioIntx || kind == kVfioMsi || kind == kVfioErrorInterrupt ? 1 : 0;
}

/// The size of the whole message that starts with this header. Throws InputError.
std::size_t vfio_message_bytes(WireView header);

/// Decodes any bytes that came with so many file descriptors, or throws InputError.
VfioMessage decode_vfio_message(WireView bytes, std::size_t descriptors);

/// The reply to the request with that header; empty if it wants none. `error` is an errno value.
WireBytes vfio_reply(WireView header, WireView body, int error = 0);

}  // namespace vnpu::testbench
