// The queues and the scheduling of one DDR channel.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "hw_models/ddr/dram_banks.hpp"
#include "spec/support/log.hpp"

namespace vnpu::hw {

/// The controller of one channel. Runs pass in order from a backlog into a read queue and a write
/// queue. From there the one that can start first is served, which favours open rows and idle bank
/// groups; writes are drained in batches.
class DramChannel {
 public:
  struct Served {
    uint32_t request;
    int64_t admitted_ps;  // into its queue
    int64_t done_ps;      // the end of its data
  };

  /// `log`, if any, gets a line for each run, and must outlive this.
  explicit DramChannel(const DdrTarget& target, const Logger* log = nullptr);

  /// Runs come in order of ready_ps.
  void add(const BurstRun& run) {
    if (!backlog_.empty() || !try_to_admit(run)) {
      backlog_.push_back(run);
    }
  }

  /// The next choice depends on all runs that arrive up to this time. kNeverPs when idle.
  [[nodiscard]] int64_t next_choice_ps() const;

  Served serve_next();

  [[nodiscard]] int64_t last_admitted_ps() const { return last_admitted_ps_; }
  [[nodiscard]] const DramTiming& timing() const { return banks_.timing(); }
  [[nodiscard]] const DramBanks& banks() const { return banks_; }
  [[nodiscard]] bool is_busy(int64_t time_ps) const { return !is_idle() || time_ps < data_end_ps_; }
  [[nodiscard]] bool is_writing() const { return writing_; }

  /// A run counts from when it is scheduled, which can be before its data moves.
  [[nodiscard]] const DramStatistics& statistics() const { return statistics_; }

  /// Calls `visit(name, variable)` for the state that a waveform should show.
  template <typename Visit>
  void visit_state(Visit visit) const {
    visit("queued_read_bursts", queues_[0].bursts);
    visit("queued_write_bursts", queues_[1].bursts);
    visit("writing", writing_);
    visit("data_end_ps", data_end_ps_);
    visit("read_bytes", statistics_.read_bytes);
    visit("write_bytes", statistics_.write_bytes);
    visit("row_hits", statistics_.row_hits);
    visit("row_misses", statistics_.row_misses);
    visit("row_conflicts", statistics_.row_conflicts);
    visit("turnarounds", statistics_.turnarounds);
  }

 private:
  struct Queue {
    std::vector<BurstRun> runs;    // oldest first
    int64_t bursts = 0;            // past the capacity while the youngest run is only partly in
    int64_t overtaken_bursts = 0;  // served by the channel since the oldest run became so
    int64_t last_run_bursts = 0;
    int64_t last_run_end_ps = 0;
  };

  [[nodiscard]] bool is_idle() const { return queues_[0].runs.empty() && queues_[1].runs.empty(); }
  [[nodiscard]] bool is_starved(const Queue& queue) const;
  bool try_to_admit(const BurstRun& run);
  void admit_backlog();
  void choose_direction();
  [[nodiscard]] size_t choose_run(const Queue& queue) const;

  DramBanks banks_;
  const Logger* log_;
  int64_t burst_bytes_;
  int64_t capacity_bursts_;
  std::vector<BurstRun> backlog_;
  size_t admitted_runs_ = 0;     // at the front of the backlog, which is cleared once all are
  std::array<Queue, 2> queues_;  // reads, writes
  int64_t choice_ps_ = 0;
  int64_t last_admitted_ps_ = 0;
  int64_t batch_bursts_ = 0;  // served since the direction changed
  int64_t data_end_ps_ = 0;
  bool writing_ = false;
  DramStatistics statistics_;
};

}  // namespace vnpu::hw
