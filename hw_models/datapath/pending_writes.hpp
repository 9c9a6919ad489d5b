// The results of a command, held back until it completes.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "hw_models/datapath/scratch_buffer.hpp"
#include "spec/commands/region.hpp"

namespace vnpu::hw {

/// What a command has computed and will write to VTCM when it completes. Keep one for each unit,
/// so that its memory is reused.
class PendingWrites {
 public:
  /// `rows` x `runs` runs of `bytes` bytes each.
  struct Block {
    std::int64_t address = 0;
    std::int64_t bytes = 0;
    std::int64_t runs = 1;
    std::int64_t run_stride = 0;
    std::int64_t rows = 1;
    std::int64_t row_stride = 0;
  };

  void clear();

  /// Returns where to put the block's runs, back to back. It is valid until the next call.
  std::uint8_t* add(const Block& block);

  /// Makes room for threads to write side by side. Part 0 is this log, and parts commit in order.
  void split(int parts);
  PendingWrites& part(int index) { return index == 0 ? *this : later_parts_[index - 1]; }

  /// Around all that `commit` writes.
  [[nodiscard]] ByteRange bounds() const;

  /// Writes the blocks in the order that they were added. `vtcm` starts at the job's base.
  void commit(std::span<std::uint8_t> vtcm) const;

  /// Bits for the unit's overflow register. Any thread may add some.
  void flag_overflow(std::uint32_t bits) { std::atomic_ref(overflow_).fetch_or(bits); }
  [[nodiscard]] std::uint32_t overflow() const;

 private:
  void write_blocks(std::uint8_t* memory) const;
  void fold_into_image();

  std::vector<Block> blocks_;
  ScratchBuffer data_;
  std::int64_t used_bytes_ = 0;
  ByteRange bounds_;
  std::uint32_t overflow_ = 0;
  std::vector<PendingWrites> later_parts_;

  // A command may write the same bytes again and again. Its older blocks are then folded into an
  // image of VTCM, so that memory stays bounded.
  std::vector<std::uint8_t> image_;
  std::vector<bool> in_image_;
};

}  // namespace vnpu::hw
