#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "spec/commands/encoding.hpp"

// The blocks of all cores share one SystemC process, which steps them in a fixed order. The kernel
// promises no order among processes that are due together, and ties decide who wins a bank.

namespace vnpu::hw {

inline constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

/// Simulated time, in core cycles.
class Timebase {
 public:
  virtual ~Timebase() = default;

  /// The first cycle that begins no earlier than the present.
  [[nodiscard]] virtual std::int64_t cycle() const = 0;
  [[nodiscard]] virtual double hertz() const = 0;
  /// Has CoreScheduler::run called at `cycle`, unless it is called earlier.
  virtual void run_at(std::int64_t cycle) = 0;
};

class Block;

class CoreScheduler {
 public:
  explicit CoreScheduler(Timebase& timebase) : timebase_(timebase) {}

  /// Of the blocks that are due in a cycle, the one added first steps first. Add a block before
  /// it is first woken.
  void add(Block& block);
  /// The blocks added from now on are those of one more core.
  void begin_core() { ++cores_; }

  [[nodiscard]] std::int64_t now() const { return running_ ? now_ : timebase_.cycle(); }
  [[nodiscard]] double hertz() const { return timebase_.hertz(); }
  /// Rounded up.
  [[nodiscard]] std::int64_t cycles_in(std::int64_t microseconds) const;

  /// Steps blocks until none is due at `cycle`. Returns the next cycle at which one is.
  std::int64_t run(std::int64_t cycle);

 private:
  friend class Block;

  /// A core's blocks, so that a cycle costs nothing for the cores that sleep through it.
  struct Group {
    std::vector<Block*> blocks;
    std::uint64_t awake = 0;        // a bit for each block that may be due at some time
    std::int64_t soonest = kNever;  // none is due before
  };

  /// Steps the group's first block that is due, if it has one.
  bool step_first(Group& group) const;

  Timebase& timebase_;
  std::array<Group, kMostCores> groups_;
  int cores_ = 0;
  std::uint32_t due_groups_ = 0;  // while running: a bit for each that may have a block due
  std::int64_t now_ = 0;
  bool running_ = false;
};

/// A state machine that sleeps between events. A step may come at any time, and cancels every
/// earlier request to wake: each step does what it can and then asks afresh.
class Block {
 public:
  explicit Block(CoreScheduler& scheduler) : scheduler_(scheduler) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  virtual ~Block() = default;

  [[nodiscard]] std::int64_t now() const { return scheduler_.now(); }
  void wake() { wake_at(now()); }
  void wake_at(std::int64_t cycle) {
    if (cycle < due_ && clocked_) {
      due_ = cycle;
      CoreScheduler::Group& group = scheduler_.groups_[group_];
      group.awake |= bit_;
      group.soonest = cycle < group.soonest ? cycle : group.soonest;
      if (!scheduler_.running_) {
        scheduler_.timebase_.run_at(cycle);
      } else if (cycle <= scheduler_.now_) {
        scheduler_.due_groups_ |= 1U << group_;
      }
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

  /// A block without its clock takes no step.
  void set_clocked(bool clocked);
  [[nodiscard]] bool clocked() const { return clocked_; }

 private:
  friend class CoreScheduler;

  virtual void step() = 0;

  CoreScheduler& scheduler_;
  int group_ = 0;
  std::uint64_t bit_ = 0;
  std::int64_t due_ = kNever;
  bool clocked_ = true;
};

/// Blocks that sleep until something changes.
class Waiters {
 public:
  void add(Block& block);
  void wake_all();

 private:
  std::vector<Block*> blocks_;
};

}  // namespace vnpu::hw
