#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <map>
#include <vector>

// A shadow call stack, which gives backtraces of firmware that has no frame pointers.

namespace vnpu::hw::rv32 {

/// Follows calls, tail calls, traps and switches between tasks. Each different backtrace gets a
/// number, which stays valid after its functions have returned.
class CallStack {
 public:
  using Trace = std::uint32_t;  // 0 is the empty one
  /// The address after each call, innermost first; then zeros.
  using Callers = std::array<std::uint32_t, 8>;

  /// Makes a jump to `start` from outside the function a tail call.
  void add_function(std::uint32_t start, std::uint32_t bytes);

  [[nodiscard]] Trace trace() const { return trace_; }
  [[nodiscard]] const Callers& callers(Trace trace) const { return traces_.at(trace); }

  /// `next` is the address after the instruction, and `stack` is the stack pointer.
  void call(std::uint32_t next, std::uint32_t stack) {
    push(next, stack);
    trace_ = extended(next);
  }
  void jump(std::uint32_t next, std::uint32_t target) {
    if (may_be_function_[slot_of(target)]) [[unlikely]] {
      follow_tail_call(next, target);
    }
  }
  /// A handler has no callers.
  void trap(std::uint32_t pc, std::uint32_t stack) {
    push(pc, stack);
    trace_ = 0;
  }
  /// A return from a function or a trap.
  void leave(std::uint32_t target, std::uint32_t stack) {
    if (frames_.empty() || !frames_.back().ends_at(target, stack)) [[unlikely]] {
      return switch_task(target, stack);
    }
    pop();
  }
  void clear();

 private:
  static constexpr std::size_t kMostFrames = 4096;
  static constexpr std::size_t kSlots = 1 << 14;
  /// Spreads the calls from one address over the slots. It is a prime number of slots, of two bytes
  /// each, so successive traces reach all of them.
  static constexpr std::uint32_t kTraceStride = 2 * 101;

  struct Frame {
    std::uint32_t return_address = 0;
    std::uint32_t stack = 0;
    Trace outer = 0;

    /// A trap handler may skip the instruction that trapped.
    [[nodiscard]] bool ends_at(std::uint32_t target, std::uint32_t pointer) const {
      return pointer == stack && target - return_address <= 4;
    }
  };

  /// A cached result of `extended`.
  struct Step {
    Trace from = 0;
    std::uint32_t caller = 0;
    Trace to = 0;
  };

  static std::size_t slot_of(std::uint32_t address) { return address / 2 % kSlots; }

  void push(std::uint32_t return_address, std::uint32_t stack) {
    if (frames_.size() == kMostFrames) [[unlikely]] {
      frames_.erase(frames_.begin(), frames_.begin() + (kMostFrames / 2));
    }
    frames_.push_back({return_address, stack, trace_});
  }
  void pop() {
    trace_ = frames_.back().outer;
    frames_.pop_back();
  }
  /// The current trace, with one more caller.
  Trace extended(std::uint32_t caller) {
    Step& step = steps_[slot_of(caller + (trace_ * kTraceStride))];
    if (step.from != trace_ || step.caller != caller) [[unlikely]] {
      step = {trace_, caller, intern(caller)};
    }
    return step.to;
  }
  Trace intern(std::uint32_t caller);
  void follow_tail_call(std::uint32_t next, std::uint32_t target);
  void switch_task(std::uint32_t target, std::uint32_t stack);

  Trace trace_ = 0;
  std::vector<Frame> frames_;
  std::map<std::uint32_t, std::vector<Frame>> suspended_;  // other tasks', by stack pointer
  std::vector<Step> steps_ = std::vector<Step>(kSlots);
  std::vector<Callers> traces_ = {Callers{}};
  std::map<Callers, Trace> numbers_;
  std::bitset<kSlots> may_be_function_;
  std::map<std::uint32_t, std::uint32_t> function_bytes_;
};

}  // namespace vnpu::hw::rv32
