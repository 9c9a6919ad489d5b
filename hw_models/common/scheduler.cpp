#include "hw_models/common/scheduler.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "spec/support/error.hpp"

namespace vnpu::hw {

void CoreScheduler::add(Block& block) {
  if (blocks_.size() == std::numeric_limits<std::uint64_t>::digits) {
    throw InternalError("a core has more blocks than its scheduler can hold");
  }
  block.bit_ = std::uint64_t{1} << blocks_.size();
  blocks_.push_back(&block);
}

std::int64_t CoreScheduler::cycles_in(std::int64_t microseconds) const {
  return static_cast<std::int64_t>(std::ceil(static_cast<double>(microseconds) * hertz() / 1e6));
}

std::int64_t CoreScheduler::run(std::int64_t cycle) {
  now_ = cycle;
  running_ = true;
  std::int64_t soonest = kNever;
  for (std::uint64_t unseen = awake_; unseen != 0;) {
    Block& block = *blocks_[std::countr_zero(unseen)];
    unseen &= ~block.bit_;
    if (block.due_ > cycle) {
      soonest = std::min(soonest, block.due_);
      continue;
    }
    block.due_ = kNever;
    awake_ &= ~block.bit_;
    block.step();
    // The step may have woken any block.
    unseen = awake_;
    soonest = kNever;
  }
  running_ = false;
  return soonest;
}

void Block::set_clocked(bool clocked) {
  if (clocked != clocked_) {
    clocked_ = clocked;
    due_ = kNever;
    wake();
  }
}

void Waiters::add(Block& block) {
  if (std::find(blocks_.begin(), blocks_.end(), &block) == blocks_.end()) {
    blocks_.push_back(&block);
  }
}

void Waiters::wake_all() {
  for (Block* block : blocks_) {
    block->wake();
  }
  blocks_.clear();
}

}  // namespace vnpu::hw
