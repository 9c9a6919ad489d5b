#include "hw_models/ddr/address_mapping.hpp"

#include <algorithm>
#include <bit>

#include "spec/target/rates.hpp"

namespace vnpu::hw {
namespace {

int floor_log2(int64_t value) {
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(std::max<int64_t>(value, 1)))) - 1;
}

/// A value below `count`.
uint64_t fibonacci_hash(uint64_t key, uint64_t count) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return (((key * kGoldenRatio) >> 32) * count) >> 32;
}

/// A position in a sequence that is dealt out in blocks, one to each lane in every stripe.
struct StripePosition {
  uint64_t stripe;
  uint64_t within;

  /// How much of the sequence before this position went to the lane that has `slot` in the stripe.
  [[nodiscard]] uint64_t dealt_to(uint64_t slot, int block_shift) const {
    const uint64_t block_start = slot << block_shift;
    const uint64_t block_end = (slot + 1) << block_shift;
    return (stripe << block_shift) + std::clamp(within, block_start, block_end) - block_start;
  }
};

}  // namespace

AddressMapping::AddressMapping(const DdrTarget& target)
    : burst_shift_(floor_log2(ddr_burst_bytes(target))),
      channel_shift_(floor_log2(target.channel_interleave_bytes >> burst_shift_)),
      group_shift_(
          floor_log2(std::min(target.group_interleave_bytes, target.row_bytes) >> burst_shift_)),
      group_bits_(floor_log2(target.bank_groups)),
      bank_shift_(floor_log2(target.row_bytes >> burst_shift_) + group_bits_),
      bank_bits_(floor_log2(target.banks_per_group)),
      channels_(target.channels),
      hashes_channels_(target.channel_hash != 0),
      hashes_banks_(target.bank_hash != 0) {
  // Finely interleaved groups are gathered into runs of half a queue, so that the controller still
  // sees two groups at once, as it would if the bursts came singly.
  const int run_shift = std::max(group_shift_, floor_log2(target.queue_bursts / 2));
  chunk_bursts_ = uint64_t{1} << std::min(run_shift + group_bits_, bank_shift_);
}

uint64_t AddressMapping::rotation(uint64_t stripe) const {
  return hashes_channels_ ? fibonacci_hash(stripe, channels_) : 0;
}

void AddressMapping::split(uint64_t offset, uint64_t bytes,
                           std::vector<RowAccess>& accesses) const {
  accesses.clear();
  const auto locate = [&](uint64_t burst) {
    const uint64_t stripe = (burst >> channel_shift_) / channels_;
    return StripePosition{stripe, burst - ((stripe * channels_) << channel_shift_)};
  };
  const StripePosition first = locate(offset >> burst_shift_);
  const StripePosition end = locate(((offset + bytes - 1) >> burst_shift_) + 1);
  uint64_t first_slot = rotation(first.stripe);
  uint64_t end_slot = rotation(end.stripe);
  for (uint64_t channel = 0; channel < channels_; ++channel) {
    split_in_channel(channel, first.dealt_to(first_slot, channel_shift_),
                     end.dealt_to(end_slot, channel_shift_), accesses);
    first_slot = first_slot + 1 == channels_ ? 0 : first_slot + 1;
    end_slot = end_slot + 1 == channels_ ? 0 : end_slot + 1;
  }
}

void AddressMapping::split_in_channel(uint64_t channel, uint64_t first, uint64_t end,
                                      std::vector<RowAccess>& accesses) const {
  const uint64_t groups = uint64_t{1} << group_bits_;
  const uint64_t banks = groups << bank_bits_;
  const auto locate = [&](uint64_t burst) {
    return StripePosition{burst >> (group_shift_ + group_bits_),
                          burst & ((groups << group_shift_) - 1)};
  };
  while (first < end) {
    const uint64_t stop = std::min(end, (first | (chunk_bursts_ - 1)) + 1);
    const uint64_t row = first >> (bank_shift_ + bank_bits_);
    const uint64_t first_bank = ((first >> bank_shift_) << group_bits_) & (banks - 1);
    const uint64_t flipped_bits = hashes_banks_ ? fibonacci_hash(row, banks) : 0;
    uint64_t left = stop - first;
    for (uint64_t block = first >> group_shift_; left > 0; ++block) {
      const uint64_t group = block & (groups - 1);
      const uint64_t bursts =
          locate(stop).dealt_to(group, group_shift_) - locate(first).dealt_to(group, group_shift_);
      const uint64_t bank = (first_bank | group) ^ flipped_bits;
      accesses.push_back({.row = static_cast<int64_t>(row),
                          .bursts = static_cast<int32_t>(bursts),
                          .channel = static_cast<uint8_t>(channel),
                          .group = static_cast<uint8_t>(bank & (groups - 1)),
                          .bank = static_cast<uint16_t>(bank)});
      left -= bursts;
    }
    first = stop;
  }
}

}  // namespace vnpu::hw
