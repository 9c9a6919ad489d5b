#pragma once

#include <algorithm>
#include <deque>
#include <limits>

#include "compiler/estimator/transfer_price.hpp"

namespace vnpu::compiler {

inline constexpr double kNever = std::numeric_limits<double>::infinity();

/// The transfers that one DMA channel has begun. They take turns at each stage, in order.
class ChannelModel {
 public:
  /// The transfer of task `task` may move its first byte at `ready`, and the ports of other cores
  /// are done with it at `ports_free`.
  void begin(std::size_t task, const TransferStages& stages, double chunks, double ready,
             double ports_free);

  /// The memory system's work that the channel has in flight at `now`, with `window` transactions
  /// at most. Within a priority the order is that of arrival, so shares follow these.
  [[nodiscard]] double demand(double now, double window) const;

  /// Gives it `share` of the memory system from `now` on. Returns when that has to be looked at
  /// again.
  double grant(double now, double share);

  /// Moves on from `from` to `to` under the last grant, and calls `finished(task, time)` for each
  /// transfer whose completion time has become known.
  template <typename Finished>
  void advance(double from, double to, Finished finished) {
    if (rate_ > 0) {
      moving_.front().memory_left =
          to >= due_ ? 0 : moving_.front().memory_left - (to - from) * rate_;
    }
    while (!moving_.empty() && moving_.front().memory_left <= 0) {
      const Moving& done = moving_.front();
      finished(done.task, std::max(done.earliest_end, to + done.stages->drain));
      chunks_ -= done.chunks;
      moving_.pop_front();
    }
    rate_ = 0;
  }

  [[nodiscard]] std::int64_t priority() const {
    return moving_.empty() ? 0 : moving_.front().stages->priority;
  }
  [[nodiscard]] double mixing() const {
    return moving_.empty() ? 1 : moving_.front().stages->mixing;
  }
  [[nodiscard]] bool is_writing() const {
    return !moving_.empty() && moving_.front().stages->tail > 0;
  }

 private:
  struct Moving {
    std::size_t task = 0;
    const TransferStages* stages = nullptr;
    double chunks = 0;
    double ready = 0;
    double earliest_end = 0;  // that the other stages allow
    double memory_left = 0;
  };

  std::deque<Moving> moving_;
  double chunks_ = 0;
  double channel_free_ = 0;
  double window_free_ = 0;
  double rate_ = 0;
  double due_ = kNever;
};

}  // namespace vnpu::compiler
