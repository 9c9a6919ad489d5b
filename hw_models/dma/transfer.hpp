#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include "hw_models/common/context.hpp"
#include "hw_models/datapath/command_cost.hpp"
#include "spec/commands/send.hpp"

// The geometry of DMA transfers, and what their chunks cost.

namespace vnpu::hw {

class Vtcm;

inline constexpr std::int64_t kMaxTransferBytes = std::int64_t{1} << 40;

/// One side of a transfer, as planes of rows of runs. Runs that touch are merged, so the two sides
/// may differ in shape. A position counts the transfer's bytes in order.
struct TransferSide {
  enum class Kind : std::uint8_t { device, vtcm, pattern };

  Kind kind = Kind::device;
  std::uint64_t address = 0;  // addresses and strides wrap
  std::int64_t run_bytes = 0;
  std::int64_t rows = 1;
  std::int64_t planes = 1;
  std::uint64_t row_stride = 0;
  std::uint64_t plane_stride = 0;

  /// Calls `visit(address, bytes)` for each piece of a run in `bytes` bytes from `position`.
  template <typename Visit>
  void each_piece(std::int64_t position, std::int64_t bytes, Visit visit) const {
    const std::int64_t run = position / run_bytes;
    std::int64_t skip = position % run_bytes;
    std::int64_t row = run % rows;
    std::uint64_t plane = address + (run / rows) * plane_stride;
    while (bytes > 0) {
      const std::int64_t piece = std::min(bytes, run_bytes - skip);
      visit(plane + row * row_stride + skip, piece);
      bytes -= piece;
      skip = 0;
      if (++row == rows) {
        row = 0;
        plane += plane_stride;
      }
    }
  }

  /// Puts the bytes from `position` on in their places.
  void write(const Vtcm& vtcm, const AddressSpace& space, std::int64_t position,
             std::span<const std::uint8_t> data) const;

  [[nodiscard]] std::uint64_t address_at(std::int64_t position) const;
  /// How many runs have a byte among `bytes` bytes from `position`.
  [[nodiscard]] std::int64_t runs_in(std::int64_t position, std::int64_t bytes) const;
  [[nodiscard]] LineTraffic line_traffic(std::int64_t position, std::int64_t bytes,
                                         std::int64_t line_bytes) const;
};

struct Transfer {
  TransferSide source;
  TransferSide destination;
  std::uint32_t pattern = 0;
  std::int64_t bytes = 0;
  int priority = 0;
  CoreSet cores = 0;  // of a dma.send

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
