#include "hw_models/common/scheduler.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "spec/support/error.hpp"

namespace vnpu::hw {

void CoreScheduler::add(Block& block) {
  block.group_ = cores_ - 1;
  std::vector<Block*>& blocks = groups_.at(block.group_).blocks;
  if (blocks.size() == std::numeric_limits<std::uint64_t>::digits) {
    throw InternalError("a core has more blocks than its scheduler can hold");
  }
  block.bit_ = std::uint64_t{1} << blocks.size();
  blocks.push_back(&block);
}

std::int64_t CoreScheduler::cycles_in(std::int64_t microseconds) const {
  return static_cast<std::int64_t>(std::ceil(static_cast<double>(microseconds) * hertz() / 1e6));
}

std::int64_t CoreScheduler::run(std::int64_t cycle) {
  now_ = cycle;
  running_ = true;
  for (int core = 0; core < cores_; ++core) {
    due_groups_ |= groups_[core].soonest <= cycle ? 1U << core : 0;
  }
  // A step may wake any block of any core.
  while (due_groups_ != 0) {
    const int core = std::countr_zero(due_groups_);
    if (!step_first(groups_[core])) {
      due_groups_ &= ~(1U << core);
    }
  }
  running_ = false;
  return std::ranges::min_element(std::span(groups_).first(cores_), {}, &Group::soonest)->soonest;
}

bool CoreScheduler::step_first(Group& group) const {
  std::int64_t soonest = kNever;
  for (std::uint64_t unseen = group.awake; unseen != 0; unseen &= unseen - 1) {
    Block& block = *group.blocks[std::countr_zero(unseen)];
    if (block.due_ <= now_) {
      block.due_ = kNever;
      group.awake &= ~block.bit_;
      block.step();
      return true;
    }
    soonest = std::min(soonest, block.due_);
  }
  group.soonest = soonest;
  return false;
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
