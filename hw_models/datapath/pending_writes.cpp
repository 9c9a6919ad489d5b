#include "hw_models/datapath/pending_writes.hpp"

#include <algorithm>
#include <cstring>

#include "spec/support/arithmetic.hpp"

namespace vnpu::hw {
namespace {

using Block = PendingWrites::Block;

constexpr std::int64_t kLongestLogBytes = 32 * kMiB;

template <typename Visit>
void each_run(const Block& block, Visit visit) {
  for (std::int64_t row = 0; row < block.rows; ++row) {
    for (std::int64_t run = 0; run < block.runs; ++run) {
      visit(block.address + (row * block.row_stride) + (run * block.run_stride));
    }
  }
}

/// A length that is known at compile time makes the copy of a short run one move.
template <std::int64_t FixedBytes>
void write_runs(const Block block, const std::uint8_t* data, std::uint8_t* memory) {
  const std::int64_t bytes = FixedBytes != 0 ? FixedBytes : block.bytes;
  each_run(block, [&](std::int64_t address) {
    std::memcpy(memory + address, data, bytes);
    data += bytes;
  });
}

Block join_adjacent_runs(Block block) {
  if (block.runs == 1 || block.run_stride == block.bytes) {
    block = {block.address, block.bytes * block.runs, block.rows, block.row_stride};
  }
  if (block.rows == 1 && block.run_stride == block.bytes) {
    block = {block.address, block.bytes * block.runs};
  }
  return block;
}

/// An empty range adds nothing.
ByteRange hull(const ByteRange& a, const ByteRange& b) {
  if (a.begin == a.end || b.begin == b.end) {
    return a.begin == a.end ? b : a;
  }
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

ByteRange bounds_of(const Block& block) {
  ByteRange bounds{block.address, block.address + block.bytes};
  for (const std::int64_t reach :
       {(block.runs - 1) * block.run_stride, (block.rows - 1) * block.row_stride}) {
    (reach < 0 ? bounds.begin : bounds.end) += reach;
  }
  return bounds;
}

}  // namespace

void PendingWrites::clear() {
  bounds_ = {};
  overflow_ = 0;
  blocks_.clear();
  used_bytes_ = 0;
  image_.clear();
  in_image_.clear();
  for (PendingWrites& later : later_parts_) {
    later.clear();
  }
}

void PendingWrites::split(int parts) {
  later_parts_.resize(std::max<std::size_t>(later_parts_.size(), parts - 1));
}

std::uint8_t* PendingWrites::add(const Block& block) {
  if (used_bytes_ + static_cast<std::int64_t>(blocks_.size() * sizeof(Block)) > kLongestLogBytes) {
    fold_into_image();
  }
  blocks_.push_back(join_adjacent_runs(block));
  bounds_ = hull(bounds_, bounds_of(block));
  const std::int64_t start = used_bytes_;
  used_bytes_ += block.bytes * block.runs * block.rows;
  return data_.reserve(used_bytes_, start) + start;
}

ByteRange PendingWrites::bounds() const {
  ByteRange all = bounds_;
  for (const PendingWrites& later : later_parts_) {
    all = hull(all, later.bounds_);
  }
  return all;
}

std::uint32_t PendingWrites::overflow() const {
  std::uint32_t all = overflow_;
  for (const PendingWrites& later : later_parts_) {
    all |= later.overflow_;
  }
  return all;
}

void PendingWrites::commit(std::span<std::uint8_t> vtcm) const {
  for (std::size_t address = 0; address < image_.size(); ++address) {
    if (in_image_[address]) {
      vtcm[address] = image_[address];
    }
  }
  write_blocks(vtcm.data());
  for (const PendingWrites& later : later_parts_) {
    later.commit(vtcm);
  }
}

void PendingWrites::write_blocks(std::uint8_t* memory) const {
  const std::uint8_t* data = data_.data();
  for (const Block& block : blocks_) {
    switch (block.bytes) {
      case 1:
        write_runs<1>(block, data, memory);
        break;
      case 2:
        write_runs<2>(block, data, memory);
        break;
      case 4:
        write_runs<4>(block, data, memory);
        break;
      case 16:
        write_runs<16>(block, data, memory);
        break;
      case 32:
        write_runs<32>(block, data, memory);
        break;
      default:
        write_runs<0>(block, data, memory);
    }
    data += block.bytes * block.runs * block.rows;
  }
}

void PendingWrites::fold_into_image() {
  for (const Block& block : blocks_) {
    each_run(block, [&](std::int64_t address) {
      in_image_.resize(std::max<std::size_t>(in_image_.size(), address + block.bytes));
      std::fill_n(in_image_.begin() + address, block.bytes, true);
    });
  }
  image_.resize(in_image_.size());
  write_blocks(image_.data());
  blocks_.clear();
  used_bytes_ = 0;
}

}  // namespace vnpu::hw
