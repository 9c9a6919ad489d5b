#include "hw_models/common/clock.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <utility>

#include "hw_models/common/block.hpp"
#include "hw_models/common/local_time.hpp"
#include "spec/support/error.hpp"

namespace vnpu::hw {

Clock::Clock(const sc_core::sc_module_name& name, double hertz) : sc_module(name) {
  SC_HAS_PROCESS(Clock);
  SC_METHOD(initialise);
  set_hertz(hertz);
}

void Clock::connect(Block& block, int core) {
  std::vector<Block*>& blocks = groups_.at(core).blocks;
  if (blocks.size() == std::numeric_limits<std::uint64_t>::digits) {
    throw InternalError("a core has more blocks than its clock can order");
  }
  cores_ = std::max(cores_, core + 1);
  block.clock.bind(*this);
  block.clock_ = this;
  block.group_ = core;
  block.bit_ = std::uint64_t{1} << blocks.size();
  blocks.push_back(&block);
}

void Clock::set_hertz(double hertz) {
  const std::int64_t next = now();
  origin_ticks_ = ticks_at(next);
  origin_cycle_ = next;
  hertz_ = hertz;
  const auto ticks_per_second = static_cast<double>(sc_core::sc_time(1, sc_core::SC_SEC).value());
  ticks_per_cycle_ = ticks_per_second / hertz;
  if (ticks_per_cycle_ < 1) {
    SC_REPORT_WARNING("/vnpu/npu/clock",
                      "a core cycle is shorter than the time resolution, and is stretched to it");
    ticks_per_cycle_ = 1;
  }
  cycles_per_tick_ = 1 / ticks_per_cycle_;
  if (opener_ != nullptr) {
    schedule(std::max(due_cycle_, next), *opener_);
  }
}

std::int64_t Clock::cycles_in(std::int64_t microseconds) const {
  return static_cast<std::int64_t>(std::ceil(static_cast<double>(microseconds) * hertz_ / 1e6));
}

std::int64_t Clock::first_cycle_from(std::uint64_t ticks) const {
  const auto elapsed = static_cast<double>(ticks - std::min(ticks, origin_ticks_));
  std::int64_t cycle = origin_cycle_ + static_cast<std::int64_t>(elapsed * cycles_per_tick_);
  while (ticks_at(cycle) < ticks) {
    ++cycle;
  }
  return cycle;
}

void Clock::synchronise(sc_core::sc_time& delay) {
  catch_up(delay);
  while (in_round_ && caller_can_wait()) {
    round_is_awaited_ = true;
    sc_core::wait(round_ended_);
  }
}

void Clock::schedule(std::int64_t cycle, Block& opener) {
  if (opener_ != nullptr) {
    opener_->alarm_.cancel();
  }
  due_cycle_ = cycle;
  opener_ = &opener;
  opener.alarm_.notify(time_until(cycle));
}

bool Clock::begin_round(const Block* opener) {
  // set_hertz may have moved the alarm when its process was already runnable.
  if (opener_ != nullptr) {
    std::exchange(opener_, nullptr)->alarm_.cancel();
  }
  round_cycle_ = std::exchange(due_cycle_, kNever);
  in_round_ = true;
  for (int core = 0; core < cores_; ++core) {
    due_groups_ |= groups_[core].soonest <= round_cycle_ ? 1U << core : 0;
  }
  return pass_turn(opener);
}

// A turn may wake any block of any core, so the search starts afresh each time.
bool Clock::pass_turn(const Block* last) {
  while (due_groups_ != 0) {
    const int core = std::countr_zero(due_groups_);
    if (Block* next = take_first_due(groups_[core])) {
      if (next != last) {
        next->alarm_.notify();
      }
      return next == last;
    }
    due_groups_ &= ~(1U << core);
  }
  end_round();
  return false;
}

Block* Clock::take_first_due(Group& group) const {
  std::int64_t soonest = kNever;
  Block* first = nullptr;
  for (std::uint64_t unseen = group.awake; unseen != 0; unseen &= unseen - 1) {
    Block& block = *group.blocks[std::countr_zero(unseen)];
    if (block.due_ <= round_cycle_) {
      block.due_ = kNever;
      group.awake &= ~block.bit_;
      return &block;
    }
    if (block.due_ < soonest) {
      soonest = block.due_;
      first = &block;
    }
  }
  group.soonest = soonest;
  group.first = first;
  return nullptr;
}

void Clock::end_round() {
  in_round_ = false;
  const Group& next =
      *std::ranges::min_element(std::span(groups_).first(cores_), {}, &Group::soonest);
  if (next.soonest != kNever) {
    schedule(next.soonest, *next.first);
  }
  if (std::exchange(round_is_awaited_, false)) {
    round_ended_.notify();
  }
}

}  // namespace vnpu::hw
