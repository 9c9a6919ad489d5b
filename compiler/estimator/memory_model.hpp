#pragma once

#include "compiler/estimator/cases.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

/// One read or write of device memory. The sizes may be means.
struct Transaction {
  double bytes = 0;
  double bursts = 0;  // of DDR, that the bytes touch
  bool is_write = false;
  bool is_aligned = false;  // it is a whole DMA burst
  double pitch_bytes = 0;   // from its start to that of the next of its transfer
};

struct TransactionPrice {
  ByCase<double> occupancy;  // how long it keeps other transactions from the memory system
  ByCase<double> latency;    // the rest of its round trip
  /// The typical latency within a long transfer, which meets its own rows and its share of refresh.
  double sustained_latency = 0;
  /// The worst occupancy of a read that continues its stream, with no other traffic between.
  double undisturbed_occupancy = 0;
  /// The most that it can cost such a stream, by closing its rows.
  double disturbance = 0;
};

/// The interconnect and DDR, by the rules of docs/memory-system.md. Times are in core cycles.
class MemoryModel {
 public:
  explicit MemoryModel(const Target& target);

  [[nodiscard]] TransactionPrice price(const Transaction& transaction) const;
  /// Of a job's entry, a line of commands and the like.
  [[nodiscard]] TransactionPrice price_record(std::int64_t bytes, bool is_write) const;

  /// How much longer DDR typically takes for an even mix of reads and writes.
  [[nodiscard]] double mixing_slowdown() const;
  /// How long DDR typically takes to serve all that the interconnect can hold.
  [[nodiscard]] double full_buffer_cycles() const;

  /// The longest that a job can take if it takes `cycles` without refresh and background traffic.
  [[nodiscard]] double with_interruptions(double cycles, double transactions) const;
  /// Whether background traffic at its worst rate leaves DDR no time at all.
  [[nodiscard]] bool may_starve() const;

 private:
  /// What a transaction does in its busiest channel.
  struct RowVisits {
    double bursts = 0;
    double rows = 0;
    double burst_cycles = 0;  // of all its bursts, if no other transaction's fill the gaps
  };

  [[nodiscard]] double cycles(double seconds) const { return seconds * target_.core.clock_hz; }
  [[nodiscard]] double link_cycles(double bytes) const;
  [[nodiscard]] double busiest_channel_bursts(const Transaction& transaction) const;
  [[nodiscard]] double row_change_cycles(bool is_write) const;
  [[nodiscard]] double in_flight(double bytes) const;
  [[nodiscard]] double stream_pace() const;
  [[nodiscard]] bool groups_alternate() const;
  [[nodiscard]] RowVisits visits_of(const Transaction& transaction) const;
  [[nodiscard]] double undisturbed_ddr_cycles(const Transaction& transaction) const;
  [[nodiscard]] double worst_ddr_cycles(const Transaction& transaction) const;
  [[nodiscard]] double typical_ddr_cycles(const Transaction& transaction) const;
  [[nodiscard]] double refresh_cycles() const;
  [[nodiscard]] double refresh_share() const;
  [[nodiscard]] double worst_background_share() const;

  const Target& target_;
  double burst_bytes_;
  double burst_cycles_;
  double channels_;
  double block_bursts_;  // that stay in one channel
  double group_bursts_;  // that stay in one bank group
  double row_bursts_;
};

}  // namespace vnpu::compiler
