#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <systemc>
#include <vector>

#include "hw_models/common/block_setup.hpp"
#include "hw_models/common/clock.hpp"
#include "hw_models/common/module_log.hpp"
#include "hw_models/common/parameters.hpp"
#include "hw_models/common/tracer.hpp"
#include "hw_models/common/wire.hpp"

// The base class of every hardware block of the NPU.

namespace vnpu::hw {

/// A module whose process runs a state machine and sleeps between events. A step may come at any
/// time, and cancels every earlier request to wake: each step does what it can and then asks
/// afresh.
class Block : public sc_core::sc_module {
 public:
  /// Bound by Clock::connect.
  sc_core::sc_port<Clock> clock{"clock"};
  /// A block without its clock takes no step. These two are true while they are unbound.
  Input<bool> clock_enable;
  Input<bool> power;
  Input<ResetCause> reset;

  const BlockSetup setup;

  /// In core cycles.
  [[nodiscard]] std::int64_t now() const { return clock_->now(); }
  void wake() { wake_at(now()); }
  void wake_at(std::int64_t cycle) {
    if (cycle < due_ && clocked_) {
      due_ = cycle;
      clock_->note_due(*this, group_, bit_, cycle);
    }
  }

  /// Whether `cycle` has come. If not, the block wakes when it does.
  bool reached(std::int64_t cycle) {
    if (cycle <= now()) {
      return true;
    }
    wake_at(cycle);
    return false;
  }

  /// Has the block's process call `action` at `cycle`, before that cycle's step.
  void call_at(std::int64_t cycle, std::function<void()> action);

  /// Adds the block's state to the file, under the block's name.
  void trace(sc_core::sc_trace_file* file) const final { trace_state({file, name()}); }
  /// An override calls its base's too.
  virtual void trace_state(const Tracer& tracer) const;

 protected:
  Block(const sc_core::sc_module_name& name, const BlockSetup& given);

  /// Calls `event` of each observer with the arguments and the present cycle.
  template <typename Event, typename... Arguments>
  void notify(Event event, const Arguments&... arguments) const {
    if (!setup.instrumentation.observers.empty()) {
      setup.tell_observers(event, arguments..., now());
    }
  }

  void start_of_simulation() override { parameters.check_unchanged(); }

  Parameters parameters{*this};
  ModuleLog log{*this};

 private:
  friend class Clock;

  virtual void step() {}
  virtual void apply_reset(ResetCause /*cause*/) {}
  virtual void lose_power() {}

  void run();
  void set_clocked(bool clocked);
  void set_powered(bool powered);

  sc_core::sc_event alarm_{"alarm"};
  std::multimap<std::int64_t, std::function<void()>> actions_;
  Clock* clock_ = nullptr;  // unlike the port, it can be used before elaboration ends
  int group_ = 0;
  std::uint64_t bit_ = 0;
  std::int64_t due_ = kNever;
  bool clocked_ = true;
  bool powered_ = false;  // until the port says so
};

inline void sc_trace(sc_core::sc_trace_file* file, const Block& block, const std::string& name) {
  block.trace_state({file, name});
}

/// Blocks that sleep until something changes.
class Waiters {
 public:
  void add(Block& block);
  void wake_all() {
    for (Block* block : blocks_) {
      block->wake();
    }
    blocks_.clear();
  }

 private:
  std::vector<Block*> blocks_;
};

}  // namespace vnpu::hw
