// Drives the timing model of the DDR alone, for `vnpu dram`.
#pragma once

#include <cstdint>

#include "hw_models/ddr/dram.hpp"

namespace vnpu::hw {

inline constexpr uint64_t kTraceRequestBytes = 64;

struct TraceResult {
  int64_t requests = 0;
  double duration_s = 0;  // from the first request to the end of the last data
  double bytes_per_s = 0;
  // From entering a channel's queue to the end of the data; 0 where there is no such request.
  double mean_read_latency_s = 0;
  double max_read_latency_s = 0;
  double mean_write_latency_s = 0;
  DramStatistics statistics;
};

/// Offers requests to the DRAM model in order, each as soon as the one before has been queued.
class TracePlayer {
 public:
  explicit TracePlayer(const DdrTarget& target) : dram_(target) {}

  void offer(uint64_t offset, bool is_write, uint64_t bytes = kTraceRequestBytes);
  /// The next request is offered no earlier than this.
  void wait_until(int64_t time_ps) { earliest_ps_ = time_ps; }

  /// Waits for all that was offered.
  TraceResult finish();

 private:
  struct Latencies {
    int64_t count = 0;
    double sum_ps = 0;
    int64_t max_ps = 0;
  };

  void collect(int64_t until_ps);

  Dram dram_;
  Latencies reads_;
  Latencies writes_;
  int64_t earliest_ps_ = 0;
  int64_t start_ps_ = kNeverPs;
  int64_t end_ps_ = 0;
};

}  // namespace vnpu::hw
