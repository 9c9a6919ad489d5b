// The JEDEC timing rules of one channel.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "hw_models/ddr/address_mapping.hpp"
#include "hw_models/ddr/dram_statistics.hpp"
#include "hw_models/ddr/dram_timing.hpp"

namespace vnpu::hw {

/// The unit of scheduling: bursts to one row, served one after another.
struct BurstRun {
  RowAccess access;
  uint32_t request = 0;
  bool is_write = false;
  int64_t ready_ps = 0;  // when the controller can first act on it
};

/// The banks and data bus of one channel: when the JEDEC rules let a run go, given all that went
/// before. Times are those of read and write commands unless they say otherwise.
class DramBanks {
 public:
  explicit DramBanks(const DdrTarget& target);

  /// When the run's first burst could go, if the data bus has room.
  [[nodiscard]] int64_t earliest_start(const BurstRun& run) const;

  /// Opens the row if need be, after any refresh that is due. Returns the time of the last burst.
  int64_t serve(const BurstRun& run, DramStatistics& statistics);

  /// Until when the data bus is taken, if the bursts served so far were packed tightly.
  [[nodiscard]] int64_t bus_free() const { return bus_free_; }

  // A refresh is simulated only when a run meets it. These two count those of an idle spell too.
  [[nodiscard]] int64_t refreshes(int64_t time) const;
  [[nodiscard]] uint32_t open_banks(int64_t time) const;

  [[nodiscard]] const DramTiming& timing() const { return timing_; }

 private:
  static constexpr int64_t kClosed = -1;
  struct Bank {
    int64_t open_row = kClosed;
    int64_t column_ready = kLongAgoPs;
    int64_t precharge_ready = kLongAgoPs;
  };
  struct Group {
    int64_t read_ready = kLongAgoPs;
    int64_t write_ready = kLongAgoPs;
    int64_t activate_ready = kLongAgoPs;
  };

  [[nodiscard]] int64_t earliest_activate(const BurstRun& run) const;
  void activate(const BurstRun& run);
  void refresh(int64_t time);
  void note_last_burst(const BurstRun& run, int64_t last);

  DramTiming timing_;
  std::vector<Bank> banks_;
  std::vector<Group> groups_;
  Group any_group_;
  std::array<int64_t, 4> activates_;  // the last four, oldest first
  int64_t bus_free_ = 0;
  int64_t refresh_due_;
};

}  // namespace vnpu::hw
