#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <systemc>
#include <vector>

#include "spec/commands/encoding.hpp"

// The core clock, which also decides the order of the blocks within a cycle. The kernel promises no
// order among processes that are due together, and such ties decide who wins a bank.

namespace vnpu::hw {

inline constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

class Block;

/// Maps core cycles to SystemC time. In each cycle that has work it runs a round: it wakes the
/// processes of the blocks that are due, one at a time, by immediate notification. A cycle without
/// work costs the host nothing.
class Clock final : public sc_core::sc_module, public virtual sc_core::sc_interface {
 public:
  Clock(const sc_core::sc_module_name& name, double hertz);

  /// Binds the block's clock port. Of the blocks that are due in a cycle, those of a lower core go
  /// first, and within a core the one that was connected first.
  void connect(Block& block, int core = 0);

  /// Applies from the next cycle.
  void set_hertz(double hertz);
  [[nodiscard]] double hertz() const { return hertz_; }

  /// The first cycle that begins no earlier than the present.
  [[nodiscard]] std::int64_t now() const {
    return in_round_ ? round_cycle_ : first_cycle_from(time_ticks());
  }
  /// The first cycle that begins no earlier than `delay` from now.
  [[nodiscard]] std::int64_t cycle_after(const sc_core::sc_time& delay) const {
    return delay.value() == 0 ? now() : first_cycle_from(time_ticks() + delay.value());
  }
  /// `cycle` must not be before now().
  [[nodiscard]] sc_core::sc_time time_until(std::int64_t cycle) const {
    return sc_core::sc_time::from_value(ticks_at(cycle) - time_ticks());
  }
  /// Rounded up.
  [[nodiscard]] std::int64_t cycles_in(std::int64_t microseconds) const;

  /// Whether some blocks have yet to take their turn in this cycle.
  [[nodiscard]] bool is_in_round() const { return in_round_; }
  /// For b_transport. A thread waits out `delay`, and then the round, since the kernel may run it
  /// between two turns.
  void synchronise(sc_core::sc_time& delay);

 private:
  friend class Block;

  /// A core's blocks, so that a cycle costs nothing for the cores that sleep through it.
  struct Group {
    std::vector<Block*> blocks;
    std::uint64_t awake = 0;        // a bit for each block that may be due at some time
    std::int64_t soonest = kNever;  // none is due before
    Block* first = nullptr;         // likely to take the group's first turn then
  };

  void note_due(Block& block, int core, std::uint64_t block_bit, std::int64_t cycle) {
    Group& group = groups_[core];
    group.awake |= block_bit;
    if (cycle < group.soonest) {
      group.soonest = cycle;
      group.first = &block;
    }
    if (in_round_) {
      due_groups_ |= cycle <= round_cycle_ ? 1U << core : 0;
    } else if (cycle < due_cycle_) {
      schedule(std::max(cycle, now()), block);
    }
  }

  void initialise() { begin_round(nullptr); }
  /// Returns true if the first turn is that of `opener`, whose process is running.
  bool begin_round(const Block* opener);
  /// Returns true if the next turn is that of `last` again, whose process is still running.
  bool pass_turn(const Block* last);
  Block* take_first_due(Group& group) const;
  void end_round();
  /// The process of `opener` begins the round. That saves a switch of processes if its turn is
  /// first.
  void schedule(std::int64_t cycle, Block& opener);

  [[nodiscard]] std::uint64_t time_ticks() const { return simcontext()->time_stamp().value(); }
  [[nodiscard]] std::int64_t first_cycle_from(std::uint64_t ticks) const;
  /// Each is rounded on its own, so that no error accumulates.
  [[nodiscard]] std::uint64_t ticks_at(std::int64_t cycle) const {
    const auto cycles = static_cast<double>(std::max<std::int64_t>(cycle - origin_cycle_, 0));
    return origin_ticks_ + static_cast<std::uint64_t>(cycles * ticks_per_cycle_);
  }

  double hertz_ = 0;
  double ticks_per_cycle_ = 1;  // of the kernel's time resolution
  double cycles_per_tick_ = 1;
  std::int64_t origin_cycle_ = 0;
  std::uint64_t origin_ticks_ = 0;

  std::int64_t due_cycle_ = 0;  // of the next round; the first is at initialisation
  Block* opener_ = nullptr;     // of the next round
  sc_core::sc_event round_ended_{"round_ended"};
  bool round_is_awaited_ = false;

  std::array<Group, kMostCores> groups_;
  int cores_ = 1;
  bool in_round_ = false;
  std::int64_t round_cycle_ = 0;
  std::uint32_t due_groups_ = 0;  // in a round: a bit for each that may have a block due
};

}  // namespace vnpu::hw
