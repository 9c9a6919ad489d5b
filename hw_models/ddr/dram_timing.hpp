// The timing parameters of the DDR, in the units of its model.
#pragma once

#include <cstdint>
#include <limits>

#include "spec/target/target.hpp"

namespace vnpu::hw {

inline constexpr int64_t kNeverPs = std::numeric_limits<int64_t>::max();
/// Before any event, yet safe to add to.
inline constexpr int64_t kLongAgoPs = std::numeric_limits<int64_t>::min() / 2;

/// DdrTimingTarget in picoseconds.
struct DramTiming {
  explicit DramTiming(const DdrTarget& target);

  int64_t burst;  // on the data bus, which is also tCCD_S
  int64_t ccd_long;
  int64_t cl, cwl, rcd, rp, ras, rtp, wr;
  int64_t rrd_short, rrd_long, wtr_short, wtr_long, rtw, faw;
  int64_t rfc, refi;
};

}  // namespace vnpu::hw
