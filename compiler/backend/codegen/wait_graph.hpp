// Code generation's vector clock: which operations are sure to be complete when another begins.
// The synchroniser asks it which waits are implied, and the trimming of waits lowers them in it.
// The verifier has a clock of its own, so that it can catch a mistake in this one.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

namespace vnpu::compiler {

/// Events are operations, signals and waits, each in a queue. They are added in the order of issue,
/// and numbered from 0.
class WaitGraph {
 public:
  /// By queue: how many of its operations are complete.
  using Clock = std::span<const int>;

  WaitGraph(int queues, int counters) : queues_(queues), tails_(queues), signals_(counters) {}

  /// Unless `ordered`, it may overlap its queue's earlier operations.
  int add_operation(int queue, bool ordered);
  void add_signal(int queue, std::int64_t counter, std::int64_t value);
  /// Nothing if no signal so far meets it.
  std::optional<int> add_wait(int queue, std::int64_t counter, std::int64_t value);

  /// The first signal that raises the counter to the value. There must be one.
  [[nodiscard]] int signal_of(std::int64_t counter, std::int64_t value) const;
  /// Whether the operations before a signal are sure to be complete when the event begins.
  [[nodiscard]] bool follows(int event, int signal) const {
    return clock(event)[events_[signal].queue] >= events_[signal].operations;
  }
  /// Whether the queue has already waited for those operations, directly or through other queues.
  [[nodiscard]] bool has_awaited(int queue, int signal) const {
    return tails_[queue].event != kNone && follows(tails_[queue].event, signal);
  }

  /// What is sure to be complete when the event begins.
  [[nodiscard]] Clock clock(int event) const { return row(clocks_, event); }
  /// What require() has set for an event; only for events up to the last one that it was given.
  [[nodiscard]] Clock needs(int event) const { return row(needs_, event); }
  /// The operation's clock must never fall below `needs`, which it is not below now.
  void require(int event, Clock needs);

  /// The least that must be taken off the value of these waits to change what one of them awaits.
  [[nodiscard]] std::int64_t least_change(std::span<const int> waits) const;
  [[nodiscard]] std::int64_t highest_value(std::span<const int> waits) const;
  /// Takes `amount` off the value of each wait, if every operation then keeps what it needs.
  bool try_lowering(std::span<const int> waits, std::int64_t amount);

 private:
  static constexpr int kNone = -1;

  struct Event {
    int queue = 0;
    int previous = kNone;  // in its queue
    int next = kNone;
    int operations = 0;      // of its queue, before it
    std::int64_t value = 0;  // of a wait
    int counter = 0;
    int awaited = kNone;      // the signal that meets a wait
    int last_waiter = kNone;  // in `waiters_`
    bool ordered = false;
  };
  /// A link in the list of every wait that a signal has ever met.
  struct Waiter {
    int wait = 0;
    int previous = kNone;
  };
  struct Rise {
    std::int64_t value = 0;
    int signal = 0;
  };
  struct Tail {
    int event = kNone;
    int operations = 0;
  };

  [[nodiscard]] Clock row(const std::vector<int>& table, int event) const {
    return std::span(table).subspan(static_cast<std::size_t>(event) * queues_, queues_);
  }
  int add(Event event);
  [[nodiscard]] std::vector<Rise>::const_iterator first_to_meet(std::int64_t counter,
                                                                std::int64_t value) const;
  void link(int wait);
  void work_out_clock(const Event& event, std::span<int> clock) const;
  bool try_spreading(std::span<const int> changed);

  int queues_;
  std::deque<Event> events_;  // there are many, and a vector that grows holds them twice
  std::vector<Waiter> waiters_;
  std::vector<int> clocks_;  // by event and queue
  std::vector<int> needs_;
  std::vector<Tail> tails_;                 // by queue
  std::vector<std::vector<Rise>> signals_;  // by counter, with rising values
};

}  // namespace vnpu::compiler
