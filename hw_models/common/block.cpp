#include "hw_models/common/block.hpp"

#include <algorithm>
#include <utility>

namespace vnpu::hw {

Block::Block(const sc_core::sc_module_name& name, const BlockSetup& given)
    : sc_module(name),
      clock_enable(
          "clock_enable", [this](bool clocked) { set_clocked(clocked); }, true),
      power(
          "power", [this](bool powered) { set_powered(powered); }, true),
      reset("reset", [this](ResetCause cause) { apply_reset(cause); }),
      setup(given) {
  SC_HAS_PROCESS(Block);
  SC_METHOD(run);
  sensitive << alarm_;
  dont_initialize();
}

[[gnu::flatten]] void Block::run() {
  if (!clock_->is_in_round() && !clock_->begin_round(this)) {
    return;
  }
  do {
    while (!actions_.empty() && reached(actions_.begin()->first)) {
      actions_.extract(actions_.begin()).mapped()();
    }
    step();
  } while (clock_->pass_turn(this));
}

void Block::call_at(std::int64_t cycle, std::function<void()> action) {
  actions_.emplace(cycle, std::move(action));
  wake_at(cycle);
}

void Block::set_clocked(bool clocked) {
  if (clocked != clocked_) {
    clocked_ = clocked;
    due_ = kNever;
    wake();
  }
}

void Block::set_powered(bool powered) {
  if (std::exchange(powered_, powered) && !powered) {
    lose_power();
  }
}

void Block::trace_state(const Tracer& tracer) const {
  tracer.add("clock_enable", clock_enable.read());
  tracer.add("power", power.read());
}

void Waiters::add(Block& block) {
  if (std::ranges::find(blocks_, &block) == blocks_.end()) {
    blocks_.push_back(&block);
  }
}

}  // namespace vnpu::hw
