#include "testbench/timeline/tracks.hpp"

#include <algorithm>
#include <utility>

namespace vnpu::testbench {

int Tracks::add_track(std::optional<hw::QueueId> queue) {
  tracks_.push_back({.queue = queue});
  return static_cast<int>(tracks_.size()) - 1;
}

void Tracks::append(int track, const Slice& slice) {
  merge_or_push(tracks_.at(track).slices, slice);
  if (slice_count_ > most_slices_) {
    limit_to(most_slices_ * 3 / 4);
  }
}

void Tracks::extend_or_append(int track, const Slice& slice) {
  std::vector<Slice>& slices = tracks_.at(track).slices;
  if (slices.empty() || slices.back().end != slice.begin || slices.back().layer != slice.layer ||
      slices.back().parts > 1) {
    append(track, slice);
    return;
  }
  slices.back().end = slice.end;
  slices.back().work_cycles += slice.work_cycles;
}

void Tracks::limit_to(std::int64_t most_slices) {
  while (slice_count_ > std::max<std::int64_t>(most_slices, std::ssize(tracks_))) {
    resolution_cycles_ = std::max<std::int64_t>(2 * resolution_cycles_, 16);
    slice_count_ = 0;
    for (Track& track : tracks_) {
      for (const Slice& slice : std::exchange(track.slices, {})) {
        merge_or_push(track.slices, slice);
      }
    }
  }
}

std::int64_t Tracks::end_of(int track) const {
  const std::vector<Slice>& slices = tracks_.at(track).slices;
  return slices.empty() ? 0 : slices.back().end;
}

void Tracks::merge_or_push(std::vector<Slice>& slices, const Slice& slice) {
  if (slices.empty() || slice.end - slices.back().begin > resolution_cycles_) {
    slices.push_back(slice);
    ++slice_count_;
    return;
  }
  Slice& last = slices.back();
  Slice merged = slice.work_cycles > last.work_cycles ? slice : last;
  merged.begin = last.begin;
  merged.end = slice.end;
  merged.work_cycles = last.work_cycles + slice.work_cycles;
  merged.wait_cycles = last.wait_cycles + slice.wait_cycles;
  merged.released_by = -1;
  merged.parts = last.parts + slice.parts;
  last = merged;
}

}  // namespace vnpu::testbench
