#include "hw_models/ddr/dram_channel.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "spec/target/rates.hpp"

namespace vnpu::hw {
namespace {

/// The oldest run goes first once so many queues' worth of bursts have overtaken it.
constexpr int64_t kStarvationQueues = 8;
/// More than one, since a single run can fill a queue, and alone it cannot fill the bus.
constexpr int64_t kBatchQueues = 2;

}  // namespace

DramChannel::DramChannel(const DdrTarget& target, const Logger* log)
    : banks_(target),
      log_(log),
      burst_bytes_(ddr_burst_bytes(target)),
      capacity_bursts_(target.queue_bursts) {}

int64_t DramChannel::next_choice_ps() const {
  if (!backlog_.empty()) {
    return kLongAgoPs;  // later arrivals stand behind the backlog, out of the controller's sight
  }
  return is_idle() ? kNeverPs : choice_ps_;
}

bool DramChannel::try_to_admit(const BurstRun& run) {
  Queue& queue = queues_[run.is_write ? 1 : 0];
  if (is_idle()) {
    choice_ps_ = std::max(choice_ps_, run.ready_ps);
  } else if (queue.bursts >= capacity_bursts_ || run.ready_ps > choice_ps_) {
    return false;
  }
  // The run served last gave up its entries one by one, and this one takes the first it can.
  const int64_t later_entries = capacity_bursts_ - 1 - queue.bursts;
  const int64_t entry_free_ps = later_entries < queue.last_run_bursts
                                    ? queue.last_run_end_ps - (later_entries * timing().ccd_long)
                                    : kLongAgoPs;
  last_admitted_ps_ = std::max(std::max(last_admitted_ps_, run.ready_ps), entry_free_ps);
  queue.bursts += run.access.bursts;
  queue.runs.emplace_back(run).ready_ps = last_admitted_ps_;
  return true;
}

void DramChannel::admit_backlog() {
  for (; admitted_runs_ < backlog_.size(); ++admitted_runs_) {
    if (!try_to_admit(backlog_[admitted_runs_])) {
      return;
    }
  }
  backlog_.clear();
  admitted_runs_ = 0;
}

bool DramChannel::is_starved(const Queue& queue) const {
  return queue.overtaken_bursts >= kStarvationQueues * capacity_bursts_;
}

// Each direction keeps the bus for two queues' worth of bursts. After that reads take it back at
// once, but writes only when they have gathered a batch or waited too long.
void DramChannel::choose_direction() {
  const Queue& current = queues_[writing_ ? 1 : 0];
  const Queue& other = queues_[writing_ ? 0 : 1];
  if (other.runs.empty()) {
    return;
  }
  const bool other_is_pressing = writing_ || other.bursts >= capacity_bursts_ || is_starved(other);
  if (current.runs.empty() ||
      (batch_bursts_ >= kBatchQueues * capacity_bursts_ && other_is_pressing)) {
    writing_ = !writing_;
    batch_bursts_ = 0;
  }
}

size_t DramChannel::choose_run(const Queue& queue) const {
  size_t best = 0;
  if (queue.runs.size() > 1 && !is_starved(queue)) {
    int64_t best_start = kNeverPs;
    for (size_t index = 0; index < queue.runs.size() && best_start > banks_.bus_free(); ++index) {
      if (const int64_t start = banks_.earliest_start(queue.runs[index]); start < best_start) {
        best = index;
        best_start = start;
      }
    }
  }
  return best;
}

DramChannel::Served DramChannel::serve_next() {
  const bool was_writing = writing_;
  choose_direction();
  statistics_.turnarounds += writing_ != was_writing ? 1 : 0;

  Queue& queue = queues_[writing_ ? 1 : 0];
  const size_t index = choose_run(queue);
  const BurstRun run = queue.runs[index];
  const int64_t last_burst = banks_.serve(run, statistics_);
  const int64_t done_ps = last_burst + (writing_ ? timing().cwl : timing().cl) + timing().burst;
  data_end_ps_ = std::max(data_end_ps_, done_ps);
  (writing_ ? statistics_.write_bytes : statistics_.read_bytes) += run.access.bursts * burst_bytes_;
  if (log_ != nullptr && log_->is_on(LogLevel::trace)) {
    log_->trace("{} {} bursts in row {} of bank {}, until {:.3f} ns", writing_ ? "writes" : "reads",
                run.access.bursts, run.access.row, run.access.bank,
                static_cast<double>(done_ps) / 1e3);
  }

  for (Queue& each : queues_) {
    each.overtaken_bursts += each.runs.empty() ? 0 : run.access.bursts;
  }
  if (index == 0) {
    queue.overtaken_bursts = 0;
  }
  // Queues hold two or three runs, for which the call to memmove in `erase` is slow.
  for (size_t later = index + 1; later < queue.runs.size(); ++later) {
    std::swap(queue.runs[later - 1], queue.runs[later]);
  }
  queue.runs.pop_back();
  queue.bursts -= run.access.bursts;
  queue.last_run_bursts = run.access.bursts;
  queue.last_run_end_ps = last_burst;
  batch_bursts_ += run.access.bursts;
  choice_ps_ = std::max(choice_ps_, banks_.bus_free());
  admit_backlog();
  return {.request = run.request, .admitted_ps = run.ready_ps, .done_ps = done_ps};
}

}  // namespace vnpu::hw
