#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "compiler/codegen/stream_builder.hpp"
#include "compiler/graph/optimisations.hpp"
#include "spec/target/target.hpp"

namespace vnpu::compiler {

/// A track is a run of commands in one queue that signals one counter, whose number it shares.
/// Loads of constants have their own, so that they run ahead of loads that wait for a result.
/// Vector unit u has `first_vector_track` + u.
enum Track : std::uint8_t {
  constant_track,
  load_track,
  store_track,
  matrix_track,
  first_vector_track
};

/// Bytes in VTCM or from a job argument.
struct Region {
  static constexpr int kVtcm = -1;

  int argument = kVtcm;
  std::int64_t begin = 0;
  std::int64_t bytes = 0;
};

struct RegionUse {
  Region region;
  int track = 0;
  bool writes = false;
  bool ordered = false;  // it follows a write in its own kernel, which waits for all earlier uses
};

/// Orders kernels against one another. It remembers which counter values cover the last uses of
/// each byte, and what each track has already waited for, directly or through others.
class Synchroniser {
 public:
  Synchroniser(StreamBuilder& stream, const Target& target, const Optimisations& optimisations);

  [[nodiscard]] const OptimisationCounts& applied() const { return applied_; }

  /// A copy of one row with the channel, direction and priority of a DMA track.
  [[nodiscard]] command::DmaCopyOf<Operand> copy_on(int track);
  /// The value that the track's counter has once all earlier kernels are complete.
  [[nodiscard]] std::int64_t base(int track) const { return completed_[track]; }

  void wait(int track, int awaited_track, Operand value);
  /// Holds the sequencer itself, so that it can read what a track has written.
  void hold_sequencer(int awaited_track, Operand value);
  /// Likewise until earlier kernels and transfers have written the region.
  void hold_sequencer(const Region& region);
  void signal(int track, Operand value);

  /// Emits the waits that a kernel's uses need, before any of its commands.
  void begin_kernel(const std::vector<RegionUse>& uses);
  /// Notes the last signal of a track in this kernel. By then it has waited for the last signals of
  /// `followed`, which must have been noted.
  void end_track(int track, std::int64_t value, const std::vector<int>& followed);
  void end_kernel(const std::vector<RegionUse>& uses);

 private:
  using Clock = std::vector<std::int64_t>;  // a counter value for each track

  struct LastUses {
    Clock reads;
    Clock writes;
  };
  /// Each entry covers from its key to the next.
  using Segments = std::map<std::int64_t, LastUses>;

  [[nodiscard]] std::int64_t unit_of(int track) const;
  template <typename Visit>
  void each_segment(const Region& region, Visit visit);
  void wait_for(int track, const Clock& needed);

  StreamBuilder& stream_;
  std::int64_t dma_channels_;
  Optimisations optimisations_;
  OptimisationCounts applied_;
  Clock completed_;
  std::vector<Clock> known_;  // by track: complete before its next command
  std::vector<std::map<std::int64_t, Clock>> implied_;  // by track and value: complete by then
  std::map<int, Segments> memories_;
};

}  // namespace vnpu::compiler
