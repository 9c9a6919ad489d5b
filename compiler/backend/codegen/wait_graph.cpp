#include "compiler/backend/codegen/wait_graph.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>
#include <utility>

namespace vnpu::compiler {

int WaitGraph::add(Event event) {
  const int id = static_cast<int>(events_.size());
  Tail& tail = tails_[event.queue];
  event.previous = tail.event;
  event.operations = tail.operations;
  if (tail.event != kNone) {
    events_[tail.event].next = id;
  }
  tail.event = id;
  events_.push_back(event);
  clocks_.resize(events_.size() * queues_);
  work_out_clock(events_.back(), std::span(clocks_).last(queues_));
  return id;
}

int WaitGraph::add_operation(int queue, bool ordered) {
  const int id = add({.queue = queue, .ordered = ordered});
  ++tails_[queue].operations;
  return id;
}

void WaitGraph::add_signal(int queue, std::int64_t counter, std::int64_t value) {
  std::vector<Rise>& rises = signals_.at(counter);
  if (value > (rises.empty() ? 0 : rises.back().value)) {
    rises.push_back({value, add({.queue = queue})});
  }
}

std::optional<int> WaitGraph::add_wait(int queue, std::int64_t counter, std::int64_t value) {
  if (value > 0 && first_to_meet(counter, value) == signals_.at(counter).end()) {
    return std::nullopt;
  }
  const int id = add({.queue = queue, .value = value, .counter = static_cast<int>(counter)});
  link(id);
  work_out_clock(events_.back(), std::span(clocks_).last(queues_));
  return id;
}

int WaitGraph::signal_of(std::int64_t counter, std::int64_t value) const {
  const std::vector<Rise>& rises = signals_.at(counter);
  return rises.at(first_to_meet(counter, value) - rises.begin()).signal;
}

void WaitGraph::require(int event, Clock needs) {
  needs_.resize(clocks_.size());
  std::ranges::copy(needs, needs_.begin() + std::int64_t{event} * queues_);
}

/// Most waits are for recent signals, so the search starts from the end.
std::vector<WaitGraph::Rise>::const_iterator WaitGraph::first_to_meet(std::int64_t counter,
                                                                      std::int64_t value) const {
  const std::vector<Rise>& rises = signals_.at(counter);
  std::ptrdiff_t recent = 1;
  while (recent < std::ssize(rises) && rises.end()[-recent].value >= value) {
    recent *= 4;
  }
  return std::ranges::lower_bound(rises.end() - std::min(recent, std::ssize(rises)), rises.end(),
                                  value, {}, &Rise::value);
}

void WaitGraph::link(int wait) {
  Event& event = events_[wait];
  const int awaited = event.value > 0 ? first_to_meet(event.counter, event.value)->signal : kNone;
  if (awaited != kNone && awaited != event.awaited) {
    const int added = static_cast<int>(waiters_.size());
    waiters_.push_back({wait, std::exchange(events_[awaited].last_waiter, added)});
  }
  event.awaited = awaited;
}

void WaitGraph::work_out_clock(const Event& event, std::span<int> clock) const {
  if (event.previous == kNone) {
    std::ranges::fill(clock, 0);
  } else {
    std::ranges::copy(row(clocks_, event.previous), clock.begin());
  }
  if (event.ordered) {
    clock[event.queue] = event.operations;
  }
  if (event.awaited != kNone) {
    const Event& signal = events_[event.awaited];
    std::ranges::transform(clock, row(clocks_, event.awaited), clock.begin(), std::ranges::max);
    clock[signal.queue] = std::max(clock[signal.queue], signal.operations);
  }
}

std::int64_t WaitGraph::least_change(std::span<const int> waits) const {
  std::int64_t least = std::numeric_limits<std::int64_t>::max();
  for (const int id : waits) {
    if (const Event& wait = events_[id]; wait.value > 0) {
      const auto met = first_to_meet(wait.counter, wait.value);
      const bool is_first = met == signals_.at(wait.counter).begin();
      least = std::min(least, wait.value - (is_first ? 0 : met[-1].value));
    }
  }
  return least;
}

std::int64_t WaitGraph::highest_value(std::span<const int> waits) const {
  std::int64_t highest = 0;
  for (const int id : waits) {
    highest = std::max(highest, events_[id].value);
  }
  return highest;
}

bool WaitGraph::try_lowering(std::span<const int> waits, std::int64_t amount) {
  const auto shift = [&](std::int64_t by) {
    for (const int id : waits) {
      events_[id].value += by;
      link(id);
    }
  };
  shift(-amount);
  if (try_spreading(waits)) {
    return true;
  }
  shift(amount);
  return false;
}

/// Works out the clocks again, as far as they change. An event depends only on earlier ones, so
/// each is visited once. Puts the old clocks back if one falls below its needs.
bool WaitGraph::try_spreading(std::span<const int> changed) {
  std::priority_queue<int, std::vector<int>, std::greater<>> due(changed.begin(), changed.end());
  std::vector<std::pair<int*, int>> overwritten;
  std::vector<int> fresh(queues_);
  needs_.resize(clocks_.size());
  for (int last = kNone; !due.empty();) {
    const int id = due.top();
    due.pop();
    if (std::exchange(last, id) == id) {
      continue;
    }
    const Event& event = events_[id];
    work_out_clock(event, fresh);
    if (!std::ranges::equal(fresh, needs(id), std::greater_equal{})) {
      for (const auto& [place, old] : overwritten) {
        *place = old;
      }
      return false;
    }
    if (std::ranges::equal(fresh, clock(id))) {
      continue;
    }
    for (int queue = 0; queue < queues_; ++queue) {
      int& held = clocks_[static_cast<std::size_t>(id) * queues_ + queue];
      if (held != fresh[queue]) {
        overwritten.emplace_back(&held, std::exchange(held, fresh[queue]));
      }
    }
    for (int waiter = event.last_waiter; waiter != kNone; waiter = waiters_[waiter].previous) {
      due.push(waiters_[waiter].wait);
    }
    if (event.next != kNone) {
      due.push(event.next);
    }
  }
  return true;
}

}  // namespace vnpu::compiler
