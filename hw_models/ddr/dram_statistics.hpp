// What the DDR counts.
#pragma once

#include <cstdint>

namespace vnpu::hw {

/// Of one channel, or the totals over all.
struct DramStatistics {
  // In the totals, as the initiators asked for them. A channel counts whole bursts, of any source.
  int64_t read_bytes = 0;
  int64_t write_bytes = 0;
  // The rest includes background traffic. Each burst is one of these three.
  int64_t row_hits = 0;
  int64_t row_misses = 0;     // the bank was closed
  int64_t row_conflicts = 0;  // another row was open
  int64_t turnarounds = 0;    // of the data bus, between reading and writing
  int64_t background_bytes = 0;

  [[nodiscard]] int64_t bursts() const { return row_hits + row_misses + row_conflicts; }
};

}  // namespace vnpu::hw
