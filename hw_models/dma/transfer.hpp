#pragma once

#include <cstdint>
#include <optional>

#include "hw_models/interfaces/transfer_side.hpp"
#include "spec/commands/send.hpp"

// The geometry of DMA transfers, and what their chunks cost.

namespace vnpu::hw {

inline constexpr std::int64_t kMaxTransferBytes = std::int64_t{1} << 40;

struct Transfer {
  TransferSide source;
  TransferSide destination;
  std::uint32_t pattern = 0;
  std::int64_t bytes = 0;
  int priority = 0;
  CoreSet cores = 0;      // of a dma.send
  std::int64_t link = 0;  // of a descriptor: its place in its chain

  /// The length of the chunk at `position`: one burst on each side that is in device memory.
  [[nodiscard]] std::int64_t chunk_bytes(std::int64_t position, std::int64_t burst_bytes) const;
  /// The channel's time for that chunk.
  [[nodiscard]] std::int64_t chunk_cycles(std::int64_t position, std::int64_t length,
                                          const DmaTarget& dma) const;
};

/// dma.copy, dma.send, dma.fill and a descriptor, in one form.
struct TransferRequest {
  command::DmaCopy copy;
  std::optional<std::uint32_t> pattern;
  CoreSet cores = 0;
};

TransferRequest request_of(const Command& copy_or_fill);
TransferRequest request_of(const vnpu_descriptor& descriptor);

/// Fills in only the fault, the address and the detail.
std::optional<DeviceError> check_transfer(const TransferRequest& request, std::int64_t vtcm_bytes);
std::optional<DeviceError> check_descriptor(const vnpu_descriptor& descriptor,
                                            std::uint64_t address);
std::optional<DeviceError> check_descriptor_address(std::uint64_t address);

/// For a request that check_transfer accepts.
Transfer plan_transfer(const TransferRequest& request);

}  // namespace vnpu::hw
