#include "testbench/timeline/recorder.hpp"

#include <algorithm>
#include <utility>

#include "spec/commands/codec.hpp"
#include "spec/commands/footprint.hpp"
#include "spec/program/notes.hpp"
#include "spec/support/error.hpp"
#include "spec/target/rates.hpp"

namespace vnpu::testbench {
namespace {

constexpr int kLayersTrack = 0;
constexpr std::int64_t kMapColumnsOfAllCores = 4096;
constexpr std::int64_t kLeastMapColumns = 1024;

size_t counter_index(const auto& wait_or_signal) {
  return (wait_or_signal.core * kCounters) + wait_or_signal.counter;
}

Contents contents_after(Traffic read) {
  switch (read) {
    case Traffic::fills:
      return Contents::filled;
    case Traffic::weights:
      return Contents::weights;
    case Traffic::cache:
      return Contents::cache;
    default:
      return Contents::input;
  }
}

double& cycles_for(Timeline& timeline, PeakUse use) {
  return timeline.jobs.back().peak_cycles[static_cast<size_t>(use)];
}

}  // namespace

TimelineRecorder::TimelineRecorder(const Target& target, std::int64_t vtcm_bytes,
                                   std::int64_t most_slices)
    : target_(target),
      start_up_cycles_(static_cast<std::int64_t>(matrix_start_up_cycles(target))),
      timeline_{.clock_hz = target.core.clock_hz,
                .tracks = Tracks(most_slices),
                .bandwidth = Bandwidth(peak_ddr_bytes_per_s(target) / target.core.clock_hz)},
      engines_(1),
      tracks_(target.cores * VNPU_QUEUE_COUNT) {
  timeline_.tracks.add_track(std::nullopt);
  for (int core = 0; core < target.cores; ++core) {
    add_engine({Engine::sequencer, 0, core});
    add_engine({Engine::matrix, 0, core});
    for (int unit = 0; unit < target.vector.units; ++unit) {
      add_engine({Engine::vector, unit, core});
    }
    for (int unit = 0; unit < target.dma.channels; ++unit) {
      add_engine({Engine::dma, unit, core});
    }
    timeline_.vtcm.emplace_back(vtcm_bytes,
                                std::max(kMapColumnsOfAllCores / target.cores, kLeastMapColumns));
  }
}

void TimelineRecorder::add_engine(hw::QueueId queue) {
  tracks_.at(queue.device_index()) = timeline_.tracks.add_track(queue);
  engines_.push_back({.queue = queue});
}

void TimelineRecorder::watch(const Program& program, const std::string& phase) {
  program_ = &program;
  phase_ = phase;
  const LayerInfo unnamed{.name = "program"};
  const std::vector<LayerInfo>& layers = program.notes.layers;
  layers_.resize(std::max<size_t>(layers.size(), 1));
  for (size_t index = 0; index < layers_.size(); ++index) {
    const LayerInfo& layer = layers.empty() ? unnamed : layers[index];
    const auto [known, is_new] =
        known_layers_.try_emplace({phase, index, layer.name}, known_layers_.size());
    if (is_new) {
      timeline_.layers.push_back({.phase = phase, .info = layer});
      layer_states_.emplace_back();
    }
    layers_[index] = known->second;
  }
}

void TimelineRecorder::layer_charged(size_t layer, std::int64_t begin, std::int64_t end) {
  if (end > begin) {
    timeline_.layers[layers_.at(layer)].cycles += end - begin;
    timeline_.tracks.extend_or_append(kLayersTrack, {.begin = begin - origin_,
                                                     .end = end - origin_,
                                                     .work_cycles = end - begin,
                                                     .name = "layer",
                                                     .layer = layers_.at(layer)});
  }
}

void TimelineRecorder::abandon_commands(int core, std::int64_t cycle) {
  advance_to(cycle);
  for (int track = 0; track < std::ssize(engines_); ++track) {
    const EngineState& engine = engines_[track];
    if (engine.queue.core != core) {
      continue;
    }
    while (!engine.work.empty() && engine.work.front().sequence != hw::kNoCommand) {
      close_work(track);
    }
    if (engine.wait) {
      close_wait(track, -1);
    }
  }
}

Timeline TimelineRecorder::finish() {
  close_job();
  for (VtcmMap& map : timeline_.vtcm) {
    map.flush();
  }
  return std::move(timeline_);
}

void TimelineRecorder::job_started(std::int64_t cycle) {
  close_job();
  origin_ = cycle - timeline_.cycles;
  in_job_ = true;
  timeline_.jobs.push_back({.phase = phase_, .begin = timeline_.cycles});
  signallers_.assign(target_.cores * kCounters, -1);
}

void TimelineRecorder::job_loaded(const vnpu_job& job, const std::uint64_t* arguments,
                                  std::int64_t /*cycle*/) {
  traffic_ = TrafficMap(*program_, {arguments, job.argument_count});
}

void TimelineRecorder::job_finished(const vnpu_completion& /*record*/, std::int64_t cycle) {
  advance_to(cycle);
  if (in_job_) {
    credit_macs();
  }
  close_job();
}

void TimelineRecorder::command_issued(const hw::IssuedCommand& command, std::int64_t cycle) {
  advance_to(cycle);
  engines_[track_of({Engine::sequencer, 0, command.queue.core})].issued_offset = command.offset;
  if (command.command.opcode == Opcode::signal) {
    const size_t counter = counter_index(as<command::Signal>(command.command));
    if (counter < signallers_.size()) {
      signallers_[counter] = track_of(command.queue);
    }
  }
}

void TimelineRecorder::command_started(const hw::IssuedCommand& command, std::int64_t cycle) {
  const Opcode opcode = command.command.opcode;
  if (!in_job_ || opcode == Opcode::signal ||
      (command.queue.engine == Engine::sequencer && opcode != Opcode::wait)) {
    return;
  }
  advance_to(cycle);
  EngineState& engine = engines_[track_of(command.queue)];
  const Slice slice{.begin = timeline_.cycles,
                    .name = info_of(opcode).name,
                    .offset = command.offset,
                    .layer = layer_at_offset(command.offset)};
  if (opcode == Opcode::wait) {
    engine.wait = slice;
    engine.awaited_counter = counter_index(as<command::Wait>(command.command));
    return;
  }
  engine.work.push_back({.sequence = command.sequence, .slice = slice});
  if (LayerState& state = layer_states_[slice.layer]; state.running++ == 0) {
    state.since = slice.begin;
  }
  if (TimelineLayer& layer = timeline_.layers[slice.layer]; layer.begin < 0) {
    layer.begin = slice.begin;
  }
}

void TimelineRecorder::command_completed(const hw::IssuedCommand& command, std::int64_t cycle) {
  advance_to(cycle);
  const int track = track_of(command.queue);
  const EngineState& engine = engines_[track];
  if (command.command.opcode == Opcode::wait && engine.wait) {
    close_wait(track, signaller_of(engine));
  } else if (!engine.work.empty() && engine.work.front().sequence == command.sequence) {
    map_vtcm(command, engine.work.front().slice);
    close_work(track);
  }
}

void TimelineRecorder::memory_accessed(const hw::MemoryAccess& access, std::int64_t cycle) {
  if (!in_job_ || access.purpose != hw::Purpose::data) {
    return;
  }
  timeline_.bandwidth.add(cycle - origin_, traffic_.kind_at(access.address, access.is_write),
                          access.bytes);
  TimelineLayer& layer = timeline_.layers[layer_at_offset(access.offset)];
  (access.is_write ? layer.write_bytes : layer.read_bytes) += access.bytes;
}

void TimelineRecorder::activity_changed(hw::QueueId queue, Activity activity, std::int64_t cycle) {
  advance_to(cycle);
  const int track = track_of(queue);
  EngineState& engine = engines_[track];
  const std::int64_t begin = std::max(engine.activity_since, timeline_.tracks.end_of(track));
  // A sequencer's commands take a cycle or so each, so its track shows what it does instead.
  if (queue.engine == Engine::sequencer && begin < timeline_.cycles &&
      (engine.activity == Activity::busy || engine.activity == Activity::fetch)) {
    timeline_.tracks.append(track, {.begin = begin,
                                    .end = timeline_.cycles,
                                    .work_cycles = timeline_.cycles - begin,
                                    .name = engine.activity == Activity::busy ? "issue" : "fetch",
                                    .offset = engine.issued_offset,
                                    .layer = layer_at_offset(engine.issued_offset)});
  }
  engine.activity = activity;
  engine.activity_since = timeline_.cycles;
}

int TimelineRecorder::track_of(hw::QueueId queue) const { return tracks_.at(queue.device_index()); }

int TimelineRecorder::signaller_of(const EngineState& waiter) const {
  return waiter.wait && waiter.awaited_counter < signallers_.size()
             ? signallers_[waiter.awaited_counter]
             : -1;
}

std::int32_t TimelineRecorder::layer_at_offset(std::int64_t offset) const {
  return layers_[layer_index_at(program_->notes, offset)];
}

PeakUse TimelineRecorder::why_matrix_waits(int matrix_track) const {
  const auto blame = [](Engine working) {
    if (working == Engine::matrix) {
      return PeakUse::scheduling;  // another core's
    }
    return working == Engine::vector ? PeakUse::vector : PeakUse::data;
  };
  // The waits of a deadlock form a circle.
  int track = signaller_of(engines_[matrix_track]);
  for (size_t step = 0; track >= 0 && step < engines_.size(); ++step) {
    if (!engines_[track].work.empty()) {
      return blame(engines_[track].queue.engine);
    }
    track = signaller_of(engines_[track]);
  }
  // It has no command yet, or none left. A core's vector units come before its DMA channels.
  const int core = engines_[matrix_track].queue.core;
  const Activity sequencer = engines_[track_of({Engine::sequencer, 0, core})].activity;
  const bool issuing = sequencer == Activity::busy || sequencer == Activity::fetch;
  for (const EngineState& engine : std::span(engines_).subspan(matrix_track)) {
    if (engine.queue.core == core && !engine.work.empty() &&
        !(issuing && engine.queue.engine == Engine::dma)) {
      return blame(engine.queue.engine);
    }
  }
  return PeakUse::scheduling;
}

void TimelineRecorder::advance_to(std::int64_t cycle) {
  const std::int64_t cycles = cycle - origin_ - timeline_.cycles;
  if (!in_job_ || cycles <= 0) {
    return;
  }
  for (int core = 0; core < std::min(target_.cores, program_->fingerprint.cores); ++core) {
    const int track = track_of({Engine::matrix, 0, core});
    const EngineState& matrix = engines_[track];
    if (matrix.work.empty()) {
      cycles_for(timeline_, why_matrix_waits(track)) += static_cast<double>(cycles);
      continue;
    }
    const Slice& product = matrix.work.front().slice;
    const std::int64_t starting =
        std::clamp<std::int64_t>(product.begin + start_up_cycles_ - timeline_.cycles, 0, cycles);
    layer_states_[product.layer].job_matrix_cycles += cycles - starting;
    cycles_for(timeline_, PeakUse::start_up) += static_cast<double>(starting);
    cycles_for(timeline_, PeakUse::padding) += static_cast<double>(cycles - starting);
  }
  timeline_.cycles += cycles;
}

/// Where transfers overlap, each is drawn from the end of the one before it.
void TimelineRecorder::close_work(int track) {
  Slice slice = engines_[track].work.front().slice;
  slice.end = timeline_.cycles;
  engines_[track].work.pop_front();

  TimelineLayer& layer = timeline_.layers[slice.layer];
  if (layer.begin >= timeline_.jobs.back().begin) {
    layer.end = slice.end;
  }
  if (LayerState& state = layer_states_[slice.layer]; --state.running == 0) {
    layer.active_cycles += slice.end - state.since;
  }
  slice.begin = std::max(slice.begin, timeline_.tracks.end_of(track));
  slice.work_cycles = slice.end - slice.begin;
  timeline_.tracks.append(track, slice);
}

/// Only the part of a wait in which the engine had nothing else to do is drawn.
void TimelineRecorder::close_wait(int track, int released_by) {
  Slice slice = *std::exchange(engines_[track].wait, std::nullopt);
  slice.begin = std::max(slice.begin, timeline_.tracks.end_of(track));
  slice.end = timeline_.cycles;
  slice.wait_cycles = slice.end - slice.begin;
  slice.released_by = released_by;
  if (slice.wait_cycles > 0 && engines_[track].work.empty()) {
    timeline_.tracks.append(track, slice);
  }
}

void TimelineRecorder::close_job() {
  for (int track = 0; track < std::ssize(engines_); ++track) {
    while (!engines_[track].work.empty()) {
      close_work(track);
    }
    if (engines_[track].wait) {
      close_wait(track, -1);
    }
  }
  if (std::exchange(in_job_, false)) {
    timeline_.jobs.back().end = timeline_.cycles;
  }
}

/// Until now all the time that a matrix unit ran in this job, start-up apart, has counted as
/// padding.
void TimelineRecorder::credit_macs() {
  const MatrixTarget& matrix = target_.matrix;
  double& padding = cycles_for(timeline_, PeakUse::padding);
  double& vector = cycles_for(timeline_, PeakUse::vector);
  for (size_t index = 0; index < program_->notes.layers.size(); ++index) {
    const LayerInfo& info = program_->notes.layers[index];
    LayerState& state = layer_states_[layers_[index]];
    const std::int64_t macs_per_clock =
        matrix.rows * matrix.columns * matrix_depth(matrix, info.mac_type, info.weight_format);
    const double ideal = static_cast<double>(info.macs) / static_cast<double>(macs_per_clock) *
                         target_.core.clock_hz / matrix.clock_hz;
    const std::int64_t taken = std::exchange(state.job_matrix_cycles, 0);
    const double on_matrix = std::min(ideal, static_cast<double>(taken));
    const double on_vector = std::min(ideal - on_matrix, vector);
    padding = std::max(padding - on_matrix, 0.0);
    vector -= on_vector;
    cycles_for(timeline_, PeakUse::useful) += on_matrix + on_vector;

    TimelineLayer& layer = timeline_.layers[layers_[index]];
    layer.macs += info.macs;
    layer.ideal_cycles += ideal;
    layer.matrix_cycles += taken;
  }
}

void TimelineRecorder::map_vtcm(const hw::IssuedCommand& command, const Slice& slice) {
  Footprint footprint;
  try {
    footprint = footprint_of(command.command, command.vector_program);
  } catch (const InputError&) {
    return;  // too intricate to follow, which is no reason to end the run
  }
  Contents contents = Contents::result;
  bool to_spill = false;
  for (const Access& access : footprint) {
    if (access.space == Space::device) {
      const Traffic traffic = traffic_.kind_at(access.region.bounds().begin, access.is_write);
      to_spill |= traffic == Traffic::spills;
      contents = contents_after(traffic);
    }
  }
  const std::int64_t written_cores = command.command.opcode == Opcode::dma_send
                                         ? as<command::DmaSend>(command.command).cores
                                         : std::int64_t{1} << command.queue.core;
  const Occupant occupant{contents, static_cast<std::uint32_t>(slice.layer)};
  for (const Access& access : footprint) {
    if (access.space == Space::vtcm && !access.is_write) {
      timeline_.vtcm[command.queue.core].read(access.region.bounds(), to_spill, timeline_.cycles);
    }
    for (int core = 0; core < target_.cores; ++core) {
      if (access.space == Space::vtcm && access.is_write && ((written_cores >> core) & 1) != 0) {
        timeline_.vtcm[core].write(access.region.bounds(), occupant, slice.begin, timeline_.cycles);
      }
    }
  }
}

}  // namespace vnpu::testbench
