#include "compiler/codegen/synchroniser.hpp"

#include <algorithm>

namespace vnpu::compiler {
namespace {

Engine engine_of_track(int track) {
  if (track < matrix_track) {
    return Engine::dma;
  }
  return track == matrix_track ? Engine::matrix : Engine::vector;
}

void raise_to(std::vector<std::int64_t>& clock, const std::vector<std::int64_t>& other) {
  std::ranges::transform(clock, other, clock.begin(),
                         [](std::int64_t a, std::int64_t b) { return std::max(a, b); });
}

}  // namespace

Synchroniser::Synchroniser(StreamBuilder& stream, const Target& target,
                           const Optimisations& optimisations)
    : stream_(stream),
      dma_channels_(target.dma.channels),
      optimisations_(optimisations),
      completed_(first_vector_track + target.vector.units),
      known_(completed_.size(), completed_),
      implied_(completed_.size()) {}

std::int64_t Synchroniser::unit_of(int track) const {
  if (engine_of_track(track) == Engine::dma) {
    return std::min<std::int64_t>(track, dma_channels_ - 1);
  }
  return track == matrix_track ? 0 : track - first_vector_track;
}

command::DmaCopyOf<Operand> Synchroniser::copy_on(int track) {
  const bool stores = track == store_track;
  // Constants are mostly fetched ahead of need, and other transfers hold up the current kernel.
  const bool urgent = track != constant_track && optimisations_.has(Optimisation::dma_priorities);
  applied_[Optimisation::dma_priorities] += urgent ? 1 : 0;
  return {.channel = unit_of(track),
          .priority = urgent ? 1 : 0,
          .source_space = stores ? Space::vtcm : Space::device,
          .destination_space = stores ? Space::device : Space::vtcm,
          .rows = 1,
          .planes = 1};
}

void Synchroniser::wait(int track, int awaited_track, Operand value) {
  stream_.emit(command::WaitOf<Operand>{.engine = engine_of_track(track),
                                        .unit = unit_of(track),
                                        .counter = awaited_track,
                                        .value = value});
}

void Synchroniser::signal(int track, Operand value) {
  stream_.emit(command::SignalOf<Operand>{
      .engine = engine_of_track(track), .unit = unit_of(track), .counter = track, .value = value});
}

template <typename Visit>
void Synchroniser::each_segment(const Region& region, Visit visit) {
  Segments& segments = memories_[region.argument];
  if (segments.empty()) {
    segments[0] = {Clock(completed_.size()), Clock(completed_.size())};
  }
  const auto split_at = [&](std::int64_t address) {
    return segments.try_emplace(address, std::prev(segments.upper_bound(address))->second).first;
  };
  const auto end = split_at(region.begin + region.bytes);
  for (auto segment = split_at(region.begin); segment != end; ++segment) {
    visit(segment->second);
  }
}

void Synchroniser::hold_sequencer(int awaited_track, Operand value) {
  stream_.emit(command::WaitOf<Operand>{
      .engine = Engine::sequencer, .counter = awaited_track, .value = value});
}

void Synchroniser::hold_sequencer(const Region& region) {
  Clock needed(completed_.size());
  each_segment(region, [&](const LastUses& last) { raise_to(needed, last.writes); });
  for (int track = 0; track < std::ssize(needed); ++track) {
    if (needed[track] > 0) {
      hold_sequencer(track, needed[track]);
    }
  }
}

void Synchroniser::begin_kernel(const std::vector<RegionUse>& uses) {
  std::vector<Clock> needed(completed_.size(), Clock(completed_.size()));
  for (const RegionUse& use : uses) {
    if (use.ordered) {
      continue;
    }
    each_segment(use.region, [&](const LastUses& last) {
      raise_to(needed[use.track], last.writes);
      if (use.writes) {
        raise_to(needed[use.track], last.reads);
      }
    });
  }
  for (int track = 0; track < std::ssize(needed); ++track) {
    wait_for(track, needed[track]);
  }
}

void Synchroniser::wait_for(int track, const Clock& needed) {
  const auto implied_by = [&](int other) -> const Clock& {
    return implied_[other].at(needed[other]);
  };
  const auto is_redundant = [&](int awaited) {
    for (int other = 0; other < std::ssize(needed); ++other) {
      if (other != awaited && needed[other] > 0 && implied_by(other)[awaited] >= needed[awaited]) {
        return true;
      }
    }
    return known_[track][awaited] >= needed[awaited];
  };
  for (int awaited = 0; awaited < std::ssize(needed); ++awaited) {
    if (needed[awaited] == 0) {
      continue;
    }
    if (optimisations_.has(Optimisation::fewest_waits) && is_redundant(awaited)) {
      ++applied_[Optimisation::fewest_waits];
    } else {
      wait(track, awaited, needed[awaited]);
      raise_to(known_[track], implied_by(awaited));
    }
  }
}

void Synchroniser::end_track(int track, std::int64_t value, const std::vector<int>& followed) {
  for (const int other : followed) {
    raise_to(known_[track], implied_[other].at(completed_[other]));
  }
  completed_[track] = value;
  Clock& implied = implied_[track][value] = known_[track];
  implied[track] = value;
  // Only a DMA channel starts a command before its earlier ones are complete.
  if (engine_of_track(track) != Engine::dma) {
    known_[track][track] = value;
  }
}

void Synchroniser::end_kernel(const std::vector<RegionUse>& uses) {
  for (const RegionUse& use : uses) {
    each_segment(use.region, [&](LastUses& last) {
      (use.writes ? last.writes : last.reads)[use.track] = completed_[use.track];
    });
  }
}

}  // namespace vnpu::compiler
