#include "compiler/backend/codegen/synchroniser.hpp"

#include <algorithm>
#include <numeric>

namespace vnpu::compiler {
namespace {

Engine engine_of_track(int track) {
  if (track < matrix_track) {
    return Engine::dma;
  }
  return track == matrix_track ? Engine::matrix : Engine::vector;
}

}  // namespace

std::vector<int> vector_tracks(std::int64_t units) {
  std::vector<int> tracks(units);
  std::iota(tracks.begin(), tracks.end(), int{first_vector_track});
  return tracks;
}

Synchroniser::Synchroniser(StreamBuilder& stream, JobOrder& order, int core,
                           const Optimisations& optimisations)
    : stream_(stream), order_(order), core_(core), optimisations_(optimisations) {}

std::int64_t Synchroniser::unit_of(int track) const {
  if (engine_of_track(track) == Engine::dma) {
    return std::min<std::int64_t>(track, order_.target.dma.channels - 1);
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

Operand Synchroniser::in_this_iteration(int of_job_track, Operand value) {
  const auto rise = repeat_rises_.find(of_job_track);
  return rise == repeat_rises_.end() ? value : stream_.add(value, rise->second);
}

void Synchroniser::emit_wait(Engine engine, std::int64_t unit, int awaited_job_track,
                             Operand value) {
  stream_.emit(command::WaitOf<Operand>{.engine = engine,
                                        .unit = unit,
                                        .core = awaited_job_track / order_.tracks_per_core,
                                        .counter = awaited_job_track % order_.tracks_per_core,
                                        .value = in_this_iteration(awaited_job_track, value)});
}

void Synchroniser::wait(int track, int awaited_track, Operand value) {
  emit_wait(engine_of_track(track), unit_of(track), job_track(awaited_track), value);
}

void Synchroniser::wait_on_core(int track, int core, int awaited_track, Operand rise,
                                Operand applies) {
  const int awaited = core * order_.tracks_per_core + awaited_track;
  const Operand value = stream_.add(rise, order_.before_step[awaited]);
  emit_wait(
      engine_of_track(track), unit_of(track), awaited,
      applies == Operand(1) ? value : stream_.compute(ScalarOperation::multiply, value, applies));
}

void Synchroniser::signal(int track, Operand value) {
  stream_.emit(command::SignalOf<Operand>{.engine = engine_of_track(track),
                                          .unit = unit_of(track),
                                          .core = core_,
                                          .counter = track,
                                          .value = in_this_iteration(job_track(track), value)});
}

void Synchroniser::hold_sequencer(int awaited_track, Operand value) {
  emit_wait(Engine::sequencer, 0, job_track(awaited_track), value);
}

void Synchroniser::hold_sequencer(const Region& region) {
  CounterValues needed(order_.completed.size());
  order_.find_needs(region, core_, false, needed);
  for (int awaited = 0; awaited < std::ssize(needed); ++awaited) {
    if (needed[awaited] > 0) {
      emit_wait(Engine::sequencer, 0, awaited, needed[awaited]);
    }
  }
}

void Synchroniser::begin_kernel(const std::vector<RegionUse>& uses) {
  CounterValues in_step(order_.completed.size());
  for (int own = job_track(0); own < job_track(order_.tracks_per_core); ++own) {
    in_step[own] = order_.completed[own] > order_.before_step[own] ? order_.completed[own] : 0;
  }
  std::vector<CounterValues> needed(order_.tracks_per_core);
  CounterValues of_region;
  const RegionUse* looked_up = nullptr;  // the units of a kernel all use the same regions
  for (const RegionUse& use : uses) {
    if (use.ordered) {
      continue;
    }
    if (looked_up == nullptr || looked_up->region != use.region ||
        looked_up->writes != use.writes) {
      of_region = in_step;
      order_.find_needs(use.region, core_, use.writes, of_region);
      looked_up = &use;
    }
    CounterValues& of_track = needed[use.track];
    of_track.resize(of_region.size());
    std::ranges::transform(of_track, of_region, of_track.begin(), std::ranges::max);
  }
  for (int track = 0; track < std::ssize(needed); ++track) {
    wait_for(track, needed[track]);
  }
}

void Synchroniser::wait_for(int track, const CounterValues& needed) {
  WaitGraph& waits = order_.waits;
  const int own = job_track(track);
  const bool prunes = optimisations_.has(Optimisation::fewest_waits);
  // Only a DMA channel starts a command before its earlier ones are complete.
  const bool is_in_order = engine_of_track(track) != Engine::dma;
  std::vector<std::pair<int, int>> open;  // the tracks still to wait for, each with its signal
  for (int awaited = 0; awaited < std::ssize(needed); ++awaited) {
    if (needed[awaited] == 0) {
      continue;
    }
    const int signal = waits.signal_of(awaited, needed[awaited]);
    if (prunes && ((awaited == own && is_in_order) || waits.has_awaited(own, signal))) {
      ++applied_[Optimisation::fewest_waits];
    } else {
      open.emplace_back(awaited, signal);
    }
  }
  for (const auto& each : open) {
    const int awaited = each.first;
    if (prunes && std::ranges::any_of(open, [&](const auto& other) {
          return other.first != awaited && waits.follows(other.second, each.second);
        })) {
      ++applied_[Optimisation::fewest_waits];
    } else {
      emit_wait(engine_of_track(track), unit_of(track), awaited, needed[awaited]);
      waits.add_wait(own, awaited, needed[awaited]);
    }
  }
}

void Synchroniser::end_track(int track, std::int64_t value, const std::vector<int>& followed) {
  const int own = job_track(track);
  for (const int other : followed) {
    order_.waits.add_wait(own, job_track(other), base(other));
  }
  order_.waits.add_operation(own, false);
  order_.waits.add_signal(own, own, value);
  order_.completed[own] = value;
}

void Synchroniser::end_kernel(const std::vector<RegionUse>& uses) {
  for (const RegionUse& use : uses) {
    order_.add_use(use.region, job_track(use.track), use.writes);
  }
}

// The first iteration is emitted by itself. That shows how far each counter rises in one, and gives
// the second the waits that every later one needs too, with values that are so much higher.
std::vector<int> Synchroniser::repeat(std::int64_t count,
                                      const std::function<void(Operand)>& body) {
  const CounterValues before = order_.completed;
  body(0);
  std::map<int, std::int64_t> rises;  // by track
  for (int track = 0; track < order_.tracks_per_core; ++track) {
    if (const std::int64_t rise = base(track) - before[job_track(track)]; rise > 0) {
      rises[track] = rise;
    }
  }
  stream_.loop(count - 1, [&](Operand index) {
    for (const auto& [track, rise] : rises) {
      repeat_rises_[job_track(track)] = stream_.multiply(index, rise);
    }
    body(stream_.add(index, 1));
    repeat_rises_.clear();
  });
  std::vector<int> tracks;
  for (const auto& [track, rise] : rises) {
    if (count > 2) {
      end_track(track, before[job_track(track)] + (count * rise), {});
    }
    tracks.push_back(track);
  }
  return tracks;
}

}  // namespace vnpu::compiler
