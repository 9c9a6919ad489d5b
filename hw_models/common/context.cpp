#include "hw_models/common/context.hpp"

namespace vnpu::hw {

bool JobCounters::has_reached(std::int64_t counter, std::int64_t value, Block& waiter) {
  if (values[counter] >= value) {
    return true;
  }
  waiters_[counter].add(waiter);
  return false;
}

void JobCounters::raise(std::int64_t counter, std::int64_t value) {
  if (value > values[counter]) {
    values[counter] = value;
    waiters_[counter].wake_all();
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
