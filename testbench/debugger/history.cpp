#include "testbench/debugger/history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "spec/support/error.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {

bool History::visit(std::int64_t time_ps, Stop stop) {
  const std::size_t index = visits_made_++;
  if (index < visits_.size() && visits_[index].time_ps == time_ps) {
    const Visit& known = visits_[index];
    for (const Deed& deed : known.deeds) {
      deed();
    }
    if (known.resume) {
      known.resume();
    }
    return known.resume != nullptr;
  }
  visits_.resize(index);
  const bool is_same = stop == Stop::same && index > 0;
  visits_.push_back({.time_ps = time_ps,
                     .stop = is_same ? visits_.back().stop : std::ssize(visits_),
                     .is_landmark = is_same ? visits_.back().is_landmark : stop == Stop::landmark});
  return false;
}

void History::perform(Deed deed) {
  deed();
  visits_.back().deeds.push_back(std::move(deed));
}

void History::resume_with(Deed deed) {
  deed();
  visits_.back().resume = std::move(deed);
}

void History::rewind_to_previous_stop() {
  const auto previous = std::find_if(visits_.rbegin(), visits_.rend(), [&](const Visit& each) {
    return each.is_landmark && each.stop != visits_.back().stop;
  });
  if (previous == visits_.rend()) {
    throw InputError("there is no earlier stop");
  }
  visits_.erase(previous.base(), visits_.end());
  visits_.back().resume = nullptr;
}

void History::rewind_to(std::int64_t time_ps, const std::function<void(std::int64_t)>& stop_after) {
  if (time_ps >= visits_.back().time_ps) {
    throw InputError(fmt::format("{} is not in the past: the time is {}", time_phrase(time_ps),
                                 time_phrase(visits_.back().time_ps)));
  }
  while (visits_.size() > 1 && visits_.back().time_ps > time_ps) {
    visits_.pop_back();
  }
  Visit& last = visits_.back();
  const Deed resume = std::exchange(last.resume, nullptr);
  if (last.time_ps < time_ps) {
    last.resume = [resume, stop_after, delay_ps = time_ps - last.time_ps] {
      resume();
      stop_after(delay_ps);
    };
  }
}

}  // namespace vnpu::testbench
