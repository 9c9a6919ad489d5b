#include "compiler/estimator/channel_model.hpp"

namespace vnpu::compiler {

void ChannelModel::begin(std::size_t task, const TransferStages& stages, double chunks,
                         double ready, double ports_free) {
  channel_free_ = std::max(channel_free_, ready + stages.lead) + stages.channel;
  window_free_ = std::max(window_free_, ready) + stages.window;
  const double earliest_end =
      std::max(std::max(channel_free_ + stages.tail, ports_free) + stages.delivery, window_free_);
  moving_.push_back({task, &stages, chunks, ready, earliest_end, stages.memory});
  chunks_ += chunks;
}

double ChannelModel::demand(double now, double window) const {
  if (moving_.empty() || moving_.front().ready > now || moving_.front().memory_left <= 0) {
    return 0;
  }
  const Moving& head = moving_.front();
  return std::min(chunks_, window) * head.stages->memory / head.chunks;
}

double ChannelModel::grant(double now, double share) {
  if (moving_.empty()) {
    return kNever;
  }
  const Moving& head = moving_.front();
  if (head.memory_left <= 0) {
    return now;
  }
  if (head.ready > now) {
    return head.ready;
  }
  rate_ = std::min(share, head.stages->most_share);
  due_ = rate_ > 0 ? now + head.memory_left / rate_ : kNever;
  return due_;
}

}  // namespace vnpu::compiler
