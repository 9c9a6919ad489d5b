#include "hw_models/common/scheduler.hpp"

#include <algorithm>
#include <cmath>

namespace vnpu::hw {

std::int64_t CoreScheduler::cycles_in(std::int64_t microseconds) const {
  return static_cast<std::int64_t>(std::ceil(static_cast<double>(microseconds) * hertz() / 1e6));
}

std::int64_t CoreScheduler::run(std::int64_t cycle) {
  now_ = cycle;
  running_ = true;
  std::int64_t soonest = kNever;
  for (std::size_t i = 0; i < blocks_.size();) {
    Block& block = *blocks_[i++];
    if (block.due_ > cycle) {
      soonest = std::min(soonest, block.due_);
      continue;
    }
    block.due_ = kNever;
    block.step();
    // The step may have woken any block.
    i = 0;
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
