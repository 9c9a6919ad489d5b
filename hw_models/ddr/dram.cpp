#include "hw_models/ddr/dram.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "spec/target/rates.hpp"

namespace vnpu::hw {
namespace {

constexpr int64_t kBackgroundBytes = 2048;
/// Background requests that are older than this many periods would be over by now, and are skipped.
constexpr int64_t kBackgroundMemory = 16;

}  // namespace

Dram::Dram(const DdrTarget& target, std::vector<DramChannel*> channels)
    : mapping_(target),
      timing_(target),
      channels_(std::move(channels)),
      size_bytes_(target.size_bytes),
      stripe_bytes_(ddr_burst_bytes(target) * target.channels) {
  if (channels_.empty()) {
    own_channels_.assign(target.channels, DramChannel(target));
    for (DramChannel& channel : own_channels_) {
      channels_.push_back(&channel);
    }
  }
  constexpr double kLeastLoad = 1e-6;
  const double at_peak_ps =
      static_cast<double>(kBackgroundBytes * timing_.burst) / static_cast<double>(stripe_bytes_);
  background_period_ps_ = target.background_load < kLeastLoad
                              ? 0
                              : std::llround(std::ceil(at_peak_ps / target.background_load));
}

void Dram::submit(const Request& request) {
  if (background_period_ps_ != 0) {
    add_background(request.arrival_ps);
  }
  (request.is_write ? statistics_.write_bytes : statistics_.read_bytes) +=
      static_cast<int64_t>(request.bytes);
  enqueue(request, false);
}

// The rest of the SoC sweeps the memory from its middle, with two reads to a write. Its requests
// are made up only when a real one could meet them, so an idle system costs the host nothing.
void Dram::add_background(int64_t until_ps) {
  const int64_t last = until_ps / background_period_ps_;
  const uint64_t blocks = size_bytes_ / kBackgroundBytes;
  background_next_ = std::max(background_next_, last - kBackgroundMemory);
  for (; background_next_ <= last; ++background_next_) {
    enqueue({.offset = ((blocks / 2) + background_next_) % blocks * kBackgroundBytes,
             .bytes = kBackgroundBytes,
             .is_write = background_next_ % 3 == 2,
             .arrival_ps = background_next_ * background_period_ps_},
            true);
    statistics_.background_bytes += kBackgroundBytes;
  }
}

[[gnu::flatten]] void Dram::enqueue(const Request& request, bool is_background) {
  last_arrival_ps_ = std::max(last_arrival_ps_, request.arrival_ps);
  if (request.bytes == 0) {
    done_.push({{request.tag, last_arrival_ps_, last_arrival_ps_}, submitted_++});
    return;
  }
  if (free_pending_.empty()) {
    free_pending_.push_back(static_cast<uint32_t>(pending_.size()));
    pending_.emplace_back();
  }
  const uint32_t index = free_pending_.back();
  free_pending_.pop_back();
  mapping_.split(request.offset, request.bytes, accesses_);
  pending_[index] = {.completion = {.tag = request.tag, .admitted_ps = kNeverPs},
                     .runs_left = accesses_.size(),
                     .order = submitted_++,
                     .is_background = is_background};
  for (const RowAccess& access : accesses_) {
    channels_[access.channel]->add({access, index, request.is_write, last_arrival_ps_});
  }
  serve_until(last_arrival_ps_);
}

[[gnu::flatten, gnu::noinline]] void Dram::serve_until(int64_t time_ps) {
  const int64_t limit_ps = std::min(time_ps, kNeverPs - 1);
  next_choice_ps_ = kNeverPs;
  for (DramChannel* channel : channels_) {
    while (channel->next_choice_ps() <= limit_ps) {
      note_served(channel->serve_next());
    }
    next_choice_ps_ = std::min(next_choice_ps_, channel->next_choice_ps());
  }
}

void Dram::note_served(const DramChannel::Served& served) {
  Pending& pending = pending_[served.request];
  pending.completion.admitted_ps = std::min(pending.completion.admitted_ps, served.admitted_ps);
  pending.completion.done_ps = std::max(pending.completion.done_ps, served.done_ps);
  if (--pending.runs_left == 0) {
    if (!pending.is_background) {
      done_.push({pending.completion, pending.order});
    }
    free_pending_.push_back(served.request);
  }
}

std::optional<Dram::Completion> Dram::take_completion(int64_t time_ps) {
  if (next_choice_ps_ <= time_ps) {
    serve_until(time_ps);
  }
  if (done_.empty() || done_.top().completion.done_ps > time_ps) {
    return std::nullopt;
  }
  const Completion completion = done_.top().completion;
  done_.pop();
  return completion;
}

int64_t Dram::next_event_ps() const {
  const int64_t unscheduled_ps =
      next_choice_ps_ == kNeverPs
          ? kNeverPs
          : next_choice_ps_ + std::min(timing_.cl, timing_.cwl) + timing_.burst;
  return done_.empty() ? unscheduled_ps : std::min(unscheduled_ps, done_.top().completion.done_ps);
}

int64_t Dram::all_admitted_ps() const {
  int64_t time_ps = last_arrival_ps_;
  for (const DramChannel* channel : channels_) {
    time_ps = std::max(time_ps, channel->last_admitted_ps());
  }
  return time_ps;
}

DramStatistics Dram::statistics() const {
  DramStatistics totals = statistics_;
  for (const DramChannel* channel : channels_) {
    totals.row_hits += channel->statistics().row_hits;
    totals.row_misses += channel->statistics().row_misses;
    totals.row_conflicts += channel->statistics().row_conflicts;
    totals.turnarounds += channel->statistics().turnarounds;
  }
  return totals;
}

int64_t Dram::unloaded_time_ps(uint64_t bytes, bool is_write) const {
  const auto stripes = static_cast<int64_t>((bytes + stripe_bytes_ - 1) / stripe_bytes_);
  return timing_.rcd + (is_write ? timing_.cwl : timing_.cl) + (stripes * timing_.burst);
}

}  // namespace vnpu::hw
