// Where an address lies in the channels, banks and rows of the DDR.
#pragma once

#include <cstdint>
#include <vector>

#include "spec/target/target.hpp"

namespace vnpu::hw {

/// Bursts of one request that fall in one row of one bank.
struct RowAccess {
  int64_t row = 0;
  int32_t bursts = 0;
  uint8_t channel = 0;
  uint8_t group = 0;
  uint16_t bank = 0;  // within the channel
};

/// From low address bits to high: the channel, at ddr.channel_interleave; then, in what is left,
/// the bank group at ddr.group_interleave within the column, the bank, and the row.
class AddressMapping {
 public:
  explicit AddressMapping(const DdrTarget& target);

  /// Replaces `accesses` with those of a range of at least one byte, in each channel's order.
  void split(uint64_t offset, uint64_t bytes, std::vector<RowAccess>& accesses) const;

 private:
  void split_in_channel(uint64_t channel, uint64_t first, uint64_t end,
                        std::vector<RowAccess>& accesses) const;
  [[nodiscard]] uint64_t rotation(uint64_t stripe) const;

  // Shifts are of addresses counted in bursts.
  int burst_shift_;
  int channel_shift_;
  int group_shift_;
  int group_bits_;
  int bank_shift_;
  int bank_bits_;
  uint64_t chunk_bursts_;
  uint64_t channels_;
  bool hashes_channels_;
  bool hashes_banks_;
};

}  // namespace vnpu::hw
