// What the synchronisers of all cores know about the commands that have been written so far.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "compiler/backend/codegen/wait_graph.hpp"
#include "spec/commands/send.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

/// Bytes in VTCM or from a job argument.
struct Region {
  static constexpr int kVtcm = -1;

  int argument = kVtcm;
  std::int64_t begin = 0;
  std::int64_t bytes = 0;
  CoreSet cores = 0;  // whose VTCM, unless it is the own core's alone

  bool operator==(const Region&) const = default;
};

/// Records which counter values cover the last uses of each byte, and what each track has waited
/// for. Tracks are numbered core by core.
///
/// A job is written a step at a time. A use counts from the end of its step, so the cores of a step
/// never wait for one another, though their regions may interleave.
class JobOrder {
 public:
  using CounterValues = std::vector<std::int64_t>;  // by track

  explicit JobOrder(const Target& chip);

  /// Raises `needed` to the last writes of a region of `core`, and to its last reads if it
  /// `writes`.
  void find_needs(const Region& region, int core, bool writes, CounterValues& needed);
  /// The track has used the region by the time of its last signal so far.
  void add_use(const Region& region, int track, bool writes);
  void end_step();

  const Target& target;
  const int tracks_per_core;
  CounterValues completed;    // the last signals
  CounterValues before_step;  // those of earlier steps
  /// Each track is a queue and a counter, and its part in a kernel is one operation.
  WaitGraph waits;

 private:
  /// The counter values that cover one track's last reads of a memory, or its last writes.
  struct LastUses {
    /// It reaches up to the next one.
    struct Run {
      std::int64_t begin = 0;
      std::int64_t value = 0;
    };

    int track = 0;
    bool writes = false;
    std::vector<Run> runs{Run{}};  // by address

    [[nodiscard]] std::int64_t latest(const Region& region) const;
    void assign(const Region& region, std::int64_t value);
  };
  struct StepUse {
    Region region;
    int track = 0;
    bool writes = false;
    std::int64_t value = 0;
  };

  template <typename Visit>
  void each_memory(const Region& region, int core, Visit visit);

  std::map<int, std::vector<LastUses>> memories_;  // by job argument, or below 0 by core
  std::vector<StepUse> step_uses_;
};

}  // namespace vnpu::compiler
