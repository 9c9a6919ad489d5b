#include "compiler/estimator/memory_model.hpp"

#include <algorithm>
#include <cmath>

#include "spec/support/arithmetic.hpp"
#include "spec/target/rates.hpp"

namespace vnpu::compiler {
namespace {

constexpr std::int64_t kBackgroundRequestBytes = 2 * kKiB;
constexpr double kBackgroundReadsPerWrite = 2;
constexpr double kActivatesPerWindow = 4;  // of tFAW

/// Fitted to DMA streams on the simulated LPDDR5 and LPDDR5X. It moves only `expected`.
constexpr double kOverlappedQueues = 0.8;

/// Fitted likewise. Transactions retire in order, so a change of row holds up about this many.
constexpr double kDelayedByRowChange = 4;

/// What `upper` assumes to be left where the worst case leaves nothing.
constexpr double kLeastAvailability = 0.05;

}  // namespace

MemoryModel::MemoryModel(const Target& target)
    : target_(target),
      burst_bytes_(static_cast<double>(ddr_burst_bytes(target.ddr))),
      burst_cycles_(
          cycles(static_cast<double>(target.ddr.burst_length) / target.ddr.transfers_per_s)),
      channels_(static_cast<double>(target.ddr.channels)),
      block_bursts_(std::max(
          quotient(target.ddr.channel_interleave_bytes, ddr_burst_bytes(target.ddr)), 1.0)),
      group_bursts_(
          std::max(quotient(std::min(target.ddr.group_interleave_bytes, target.ddr.row_bytes),
                            ddr_burst_bytes(target.ddr)),
                   1.0)),
      row_bursts_(quotient(target.ddr.row_bytes, ddr_burst_bytes(target.ddr))) {}

double MemoryModel::link_cycles(double bytes) const {
  const InterconnectTarget& link = target_.interconnect;
  return cycles(std::max(bytes / static_cast<double>(link.width_bytes), 1.0) / link.clock_hz);
}

double MemoryModel::busiest_channel_bursts(const Transaction& transaction) const {
  const double rounds = transaction.bursts / (block_bursts_ * channels_);
  if (transaction.is_aligned && rounds == std::floor(rounds)) {
    return rounds * block_bursts_;
  }
  // The partial rounds of the deal at its two ends may each give one channel a block.
  return std::min(transaction.bursts, (std::floor(rounds) + 2) * block_bursts_);
}

/// From the last burst in one row of a bank to the first in another.
double MemoryModel::row_change_cycles(bool is_write) const {
  const DdrTimingTarget& timing = target_.ddr.timing;
  const double recovery_s = is_write ? timing.cwl_s + timing.wr_s : timing.rtp_s;
  return cycles(recovery_s + timing.rp_s + timing.rcd_s);
}

MemoryModel::RowVisits MemoryModel::visits_of(const Transaction& transaction) const {
  const DdrTarget& ddr = target_.ddr;
  const double bursts = busiest_channel_bursts(transaction);
  const double groups =
      std::min(std::ceil(bursts / group_bursts_), static_cast<double>(ddr.bank_groups));
  const bool stays_in_rows = transaction.is_aligned && is_power_of_two(ddr.channels);
  const double rows =
      std::max(groups, bursts / row_bursts_) + (stays_in_rows ? 0 : (bursts - 1) / row_bursts_);
  const double pace =
      std::max(quotient(ddr.timing.ccd_long_bursts, groups > 1 && groups_alternate() ? 2 : 1), 1.0);
  return {bursts, rows, bursts * pace * burst_cycles_};
}

// Its busiest channel serves it alone, and every bank that it visits has another row open.
double MemoryModel::worst_ddr_cycles(const Transaction& transaction) const {
  const DdrTimingTarget& timing = target_.ddr.timing;
  const RowVisits visits = visits_of(transaction);
  const double turnaround = cycles(timing.cl_s + timing.rtw_s + timing.wtr_long_s);
  const double gap =
      std::max(row_change_cycles(transaction.is_write), transaction.is_write ? turnaround : 0.0);
  const double between_activates =
      cycles(std::max({timing.ras_s + timing.rp_s, timing.rrd_long_s, timing.rrd_short_s,
                       timing.faw_s / kActivatesPerWindow}));
  return std::max(visits.burst_cycles + visits.rows * gap, visits.rows * between_activates);
}

// A stream opens a row only when it has finished one. The controller does so behind the bursts in
// its queue, unless the next row is in the same bank group.
double MemoryModel::undisturbed_ddr_cycles(const Transaction& transaction) const {
  const DdrTarget& ddr = target_.ddr;
  const RowVisits visits = visits_of(transaction);
  const double queued_bursts =
      std::min({static_cast<double>(ddr.queue_bursts - 1), row_bursts_,
                visits.bursts * (std::min(in_flight(transaction.bytes),
                                          static_cast<double>(target_.dma.outstanding)) -
                                 1)});
  const double gap = row_change_cycles(false);
  const double exposed = std::max(gap - queued_bursts * visits.burst_cycles / visits.bursts,
                                  gap / static_cast<double>(ddr.bank_groups));
  const double rows = visits.bursts / row_bursts_;
  const double between_activates = cycles(std::max(
      {ddr.timing.rrd_long_s, ddr.timing.rrd_short_s, ddr.timing.faw_s / kActivatesPerWindow,
       (ddr.timing.ras_s + ddr.timing.rp_s) / static_cast<double>(ddr.bank_groups)}));
  return std::max(visits.burst_cycles + rows * exposed, rows * between_activates);
}

/// How many transactions of this size the interconnect holds.
double MemoryModel::in_flight(double bytes) const {
  const InterconnectTarget& interconnect = target_.interconnect;
  return std::clamp(std::floor(static_cast<double>(interconnect.buffer_bytes) / bytes), 1.0,
                    static_cast<double>(interconnect.outstanding));
}

// Burst times from one burst of a stream to the next. A stream goes at the pace of one bank group,
// but for the spell around each change of group in which the queue holds bursts of both.
double MemoryModel::stream_pace() const {
  const DdrTarget& ddr = target_.ddr;
  const auto one_group = static_cast<double>(ddr.timing.ccd_long_bursts);
  const double overlapped =
      kOverlappedQueues * static_cast<double>(ddr.queue_bursts) / group_bursts_;
  return ddr.bank_groups == 1 ? one_group : std::max(one_group * (1 - overlapped), 1.0);
}

bool MemoryModel::groups_alternate() const {
  return target_.ddr.bank_groups > 1 &&
         2 * group_bursts_ <= static_cast<double>(target_.ddr.queue_bursts);
}

// A batch of one direction is too short for two groups to meet in it about half of the time.
double MemoryModel::mixing_slowdown() const {
  const auto one_group = static_cast<double>(target_.ddr.timing.ccd_long_bursts);
  return groups_alternate() ? 1 : (1 + one_group / stream_pace()) / 2;
}

double MemoryModel::typical_ddr_cycles(const Transaction& transaction) const {
  const DdrTarget& ddr = target_.ddr;
  const DdrTimingTarget& timing = ddr.timing;
  const double pace = stream_pace();
  const double streaming = transaction.bursts * pace * burst_cycles_ / channels_;

  const double visits = std::min(transaction.bursts / block_bursts_, channels_);
  const double rows = std::min(transaction.pitch_bytes / (row_bursts_ * burst_bytes_),
                               std::max({visits, transaction.bursts / row_bursts_, 1.0}));
  const double activating =
      rows * cycles(std::max(timing.rrd_short_s, timing.faw_s / kActivatesPerWindow)) / channels_;
  const double refreshing = refresh_share();
  const double background = ddr.background_load * pace / (1 - refreshing);
  return std::max(streaming, activating) / (1 - refreshing) /
         std::max(1 - background, kLeastAvailability);
}

TransactionPrice MemoryModel::price(const Transaction& transaction) const {
  const InterconnectTarget& interconnect = target_.interconnect;
  const DdrTimingTarget& timing = target_.ddr.timing;
  const double wires =
      cycles(2 * static_cast<double>(interconnect.latency_cycles) / interconnect.clock_hz);
  const double link = link_cycles(transaction.bytes);
  const double slowest_link = link + link_cycles(0);  // its last beat may be partly filled
  const double at_peak = transaction.bursts * burst_cycles_ / channels_;
  const double column = cycles(transaction.is_write ? timing.cwl_s : timing.cl_s);
  constexpr double kClockEdges = 2;  // the request and the response each wait for one

  TransactionPrice price;
  price.latency = {.best = wires + cycles(std::min(timing.cl_s, timing.cwl_s)),
                   .typical = wires + link + link_cycles(0) + column + cycles(timing.rcd_s) + 1,
                   .worst = wires + slowest_link + link_cycles(0) + column + kClockEdges};

  // It also holds its share of the interconnect's buffer for its whole round trip.
  const auto slowest_stage = [&](double ddr, double on_link, double latency) {
    return std::max({ddr, on_link, (latency + ddr) / in_flight(transaction.bytes), 1.0});
  };
  price.occupancy = {
      .best = at_peak,
      .typical = slowest_stage(typical_ddr_cycles(transaction), link, price.latency.typical),
      .worst = slowest_stage(worst_ddr_cycles(transaction), slowest_link, price.latency.worst)};
  price.undisturbed_occupancy = std::min(
      slowest_stage(undisturbed_ddr_cycles(transaction), slowest_link, price.latency.worst),
      price.occupancy.worst);
  const double row_changes =
      std::min(kDelayedByRowChange * transaction.pitch_bytes / (row_bursts_ * burst_bytes_), 1.0);
  price.sustained_latency = (price.latency.typical - cycles(timing.rcd_s) +
                             row_changes * cycles(timing.rp_s + timing.rcd_s)) /
                            (1 - refresh_share());
  price.disturbance = visits_of(transaction).rows * row_change_cycles(false);
  return price;
}

TransactionPrice MemoryModel::price_record(std::int64_t bytes, bool is_write) const {
  const auto size = static_cast<double>(bytes);
  return price({size, std::ceil(size / burst_bytes_), is_write, true, size});
}

double MemoryModel::full_buffer_cycles() const {
  const auto bytes = static_cast<double>(target_.interconnect.buffer_bytes);
  return typical_ddr_cycles({bytes, bytes / burst_bytes_, false, true, bytes});
}

/// The banks close before a refresh, and open again after it.
double MemoryModel::refresh_cycles() const {
  const DdrTimingTarget& timing = target_.ddr.timing;
  return cycles(timing.rfc_s + timing.rp_s + timing.rcd_s);
}

double MemoryModel::refresh_share() const {
  return std::min(refresh_cycles() / cycles(target_.ddr.timing.refi_s), 1 - kLeastAvailability);
}

double MemoryModel::worst_background_share() const {
  const double bursts = kBackgroundRequestBytes / burst_bytes_;
  const auto worst = [&](bool is_write) {
    return worst_ddr_cycles({kBackgroundRequestBytes, bursts, is_write, true});
  };
  const double mean =
      (kBackgroundReadsPerWrite * worst(false) + worst(true)) / (kBackgroundReadsPerWrite + 1);
  return target_.ddr.background_load * mean / (bursts * burst_cycles_ / channels_);
}

bool MemoryModel::may_starve() const {
  const double refreshing = refresh_share();
  return 1 - refreshing - worst_background_share() <= kLeastAvailability;
}

double MemoryModel::with_interruptions(double job_cycles, double transactions) const {
  const double refresh = refresh_cycles();
  const double left = 1 - worst_background_share();
  const double every_refresh =
      (job_cycles + refresh) / std::max(left - refresh_share(), kLeastAvailability);
  if (left < 1) {
    return every_refresh;
  }
  // A refresh costs nothing unless a transaction meets it.
  return std::min(every_refresh, job_cycles + transactions * channels_ * refresh);
}

}  // namespace vnpu::compiler
