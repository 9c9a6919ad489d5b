#include "hw_models/cpu/call_stack.hpp"

#include <algorithm>
#include <utility>

namespace vnpu::hw::rv32 {
namespace {

/// Beyond these, a new trace has only its innermost caller.
constexpr std::size_t kMostFullTraces = 1 << 18;
constexpr std::size_t kMostSuspendedTasks = 1024;

}  // namespace

void CallStack::add_function(std::uint32_t start, std::uint32_t bytes) {
  may_be_function_.set(slot_of(start));
  function_bytes_[start] = bytes;
}

void CallStack::clear() {
  trace_ = 0;
  frames_.clear();
  suspended_.clear();
}

CallStack::Trace CallStack::intern(std::uint32_t caller) {
  Callers longer{caller};
  std::copy_n(traces_[trace_].begin(), longer.size() - 1, longer.begin() + 1);
  if (traces_.size() >= kMostFullTraces && !numbers_.contains(longer)) {
    longer = {caller};
  }
  const auto [known, is_new] = numbers_.try_emplace(longer, static_cast<Trace>(traces_.size()));
  if (is_new) {
    traces_.push_back(longer);
  }
  return known->second;
}

// The callee returns in its caller's stead, so it gets no frame of its own.
void CallStack::follow_tail_call(std::uint32_t next, std::uint32_t target) {
  const auto function = function_bytes_.find(target);
  // Only a jump from outside the function counts. From below it, the unsigned distance wraps.
  if (function != function_bytes_.end() && next - 1 - target >= function->second) {
    trace_ = extended(next);
  }
}

// A return to where no call came from resumes another task, starts one, or is a longjmp.
void CallStack::switch_task(std::uint32_t target, std::uint32_t stack) {
  auto resumed = suspended_.extract(stack);
  if (suspended_.size() == kMostSuspendedTasks) {
    suspended_.clear();
  }
  if (!frames_.empty()) {
    const std::uint32_t left = frames_.back().stack;
    suspended_[left] = std::exchange(frames_, {});
  }
  trace_ = 0;
  if (resumed && resumed.mapped().back().ends_at(target, stack)) {
    frames_ = std::move(resumed.mapped());
    pop();
  }
}

}  // namespace vnpu::hw::rv32
