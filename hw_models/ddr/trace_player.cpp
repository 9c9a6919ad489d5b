#include "hw_models/ddr/trace_player.hpp"

#include <algorithm>

namespace vnpu::hw {

void TracePlayer::offer(uint64_t offset, bool is_write, uint64_t bytes) {
  const int64_t now_ps = std::max(dram_.all_admitted_ps(), earliest_ps_);
  start_ps_ = std::min(start_ps_, now_ps);
  collect(now_ps);
  dram_.submit({offset, bytes, is_write, now_ps, is_write ? &writes_ : &reads_});
}

void TracePlayer::collect(int64_t until_ps) {
  while (const auto completion = dram_.take_completion(until_ps)) {
    Latencies& latencies = *static_cast<Latencies*>(completion->tag);
    const int64_t latency_ps = completion->done_ps - completion->admitted_ps;
    ++latencies.count;
    latencies.sum_ps += static_cast<double>(latency_ps);
    latencies.max_ps = std::max(latencies.max_ps, latency_ps);
    end_ps_ = std::max(end_ps_, completion->done_ps);
  }
}

TraceResult TracePlayer::finish() {
  collect(kNeverPs);
  const auto mean_s = [](const Latencies& latencies) {
    return latencies.count == 0 ? 0
                                : latencies.sum_ps / static_cast<double>(latencies.count) / 1e12;
  };
  const DramStatistics statistics = dram_.statistics();
  const double duration_s = static_cast<double>(end_ps_ - std::min(start_ps_, end_ps_)) / 1e12;
  const auto bytes = static_cast<double>(statistics.read_bytes + statistics.write_bytes);
  return {.requests = reads_.count + writes_.count,
          .duration_s = duration_s,
          .bytes_per_s = end_ps_ == 0 ? 0 : bytes / duration_s,
          .mean_read_latency_s = mean_s(reads_),
          .max_read_latency_s = static_cast<double>(reads_.max_ps) / 1e12,
          .mean_write_latency_s = mean_s(writes_),
          .statistics = statistics};
}

}  // namespace vnpu::hw
