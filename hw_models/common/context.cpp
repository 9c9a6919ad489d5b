#include "hw_models/common/context.hpp"

#include <utility>

namespace vnpu::hw {

bool JobCounters::has_reached(std::int64_t counter, std::int64_t value, std::int64_t delay_cycles,
                              Block& waiter) {
  if (values[counter] < value) {
    waiters_[counter].add(waiter);
    return false;
  }
  for (auto rise = recent_.rbegin(); rise != recent_.rend(); ++rise) {
    if (rise->counter == counter && rise->from < value) {
      return waiter.reached(rise->cycle + delay_cycles);
    }
  }
  return true;
}

void JobCounters::raise(std::int64_t counter, std::int64_t value, std::int64_t cycle) {
  if (value > values[counter]) {
    recent_.push_back({counter, std::exchange(values[counter], value), cycle});
    waiters_[counter].wake_all();
  }
}

void JobCounters::forget_until(std::int64_t cycle) {
  while (!recent_.empty() && recent_.front().cycle <= cycle) {
    recent_.pop_front();
  }
}

std::int64_t Jitter::draw() {
  // Knuth's MMIX generator, whose high bits are the good ones.
  *state_ = *state_ * 6364136223846793005U + 1442695040888963407U;
  // Every order of magnitude is as likely, so that both close and distant races are tried.
  constexpr std::uint64_t kMagnitudes = 13;
  const std::uint64_t magnitude = (*state_ >> 48) % kMagnitudes;
  return static_cast<std::int64_t>((*state_ >> 32) % (std::uint64_t{1} << magnitude));
}

}  // namespace vnpu::hw
