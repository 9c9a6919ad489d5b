#include "testbench/platform/platform_timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "testbench/platform/platform_report.hpp"
#include "testbench/probe/phrases.hpp"

namespace vnpu::testbench {
namespace {

constexpr std::size_t kMostLaneSpans = 10'000;

hw::IssuedCommand direct_chain_on(hw::QueueId queue) {
  return {.queue = queue, .command = make_command(command::DmaChain{})};
}

template <typename Fields>
Command with_core_after(const Command& command, int first_core) {
  Fields fields = as<Fields>(command);
  fields.core += first_core;
  return make_command(fields);
}

}  // namespace

void PlatformTimeline::OpenLane::begin(std::int64_t cycle, std::string label) {
  open = {.begin = cycle, .label = std::move(label)};
}

void PlatformTimeline::OpenLane::end(std::int64_t cycle) {
  std::optional<LaneSpan> span = std::exchange(open, std::nullopt);
  if (span && lane.spans.size() < kMostLaneSpans) {
    span->end = std::max(cycle, span->begin);
    lane.spans.push_back(std::move(*span));
  } else if (span) {
    lane.spans.back().end = cycle;
    lane.spans.back().label = "too many to draw";
  }
}

// To the recorder, which would lay jobs end to end, the whole run is one job.
PlatformTimeline::PlatformTimeline(const Target& target)
    : target_(target), recorder_(target, target.vtcm.usable_bytes) {
  direct_.notes.layers = {{.name = "direct DMA"}};
  recorder_.watch(direct_);
  recorder_.job_started(0);
  for (int core = 0; core < target.cores; ++core) {
    rings_.push_back(
        {.lane = {.name = target.cores == 1 ? "jobs" : fmt::format("core {} jobs", core)}});
  }
}

Timeline PlatformTimeline::take() {
  select(nullptr);
  recorder_.job_finished({}, end_cycle_);
  Timeline timeline = recorder_.finish();
  timeline.jobs.clear();
  rings_.insert(rings_.begin(), {std::move(sleep_), std::move(line_)});
  for (OpenLane& each : rings_) {
    each.end(end_cycle_);
    timeline.lanes.push_back(std::move(each.lane));
  }
  return timeline;
}

std::int64_t PlatformTimeline::now_cycle() const {
  return std::llround(static_cast<double>(probe().now_ps()) * 1e-12 * target_.core.clock_hz);
}

void PlatformTimeline::select(const FollowedJob* job) {
  if (std::exchange(selected_, job) == job) {
    return;
  }
  if (job == nullptr) {
    recorder_.watch(direct_);
    recorder_.job_loaded({}, nullptr, 0);
  } else {
    recorder_.watch(job->program->program, job->program->program.notes.model_hash);
    recorder_.job_loaded(job->entry, job->arguments.data(), 0);
  }
}

hw::IssuedCommand PlatformTimeline::adopt(const hw::IssuedCommand& command) {
  select(owners_.at(command.queue.core));
  hw::IssuedCommand adopted = command;
  const int first_core = selected_ != nullptr ? selected_->first_core : 0;
  if (command.command.opcode == Opcode::wait) {
    adopted.command = with_core_after<command::Wait>(command.command, first_core);
  } else if (command.command.opcode == Opcode::signal) {
    adopted.command = with_core_after<command::Signal>(command.command, first_core);
  } else if (command.command.opcode == Opcode::dma_send) {
    auto send = as<command::DmaSend>(command.command);
    send.cores <<= first_core;
    adopted.command = make_command(send);
  }
  return adopted;
}

void PlatformTimeline::job_began(const FollowedJob& job) {
  select(nullptr);
  const FollowedJob& kept = jobs_.at(job.first_core) = job;
  const int end_core = std::min(job.first_core + job.entry.extra_cores + 1, kMostCores);
  std::fill(owners_.begin() + job.first_core, owners_.begin() + end_core, &kept);
  rings_.at(job.first_core).begin(job.begin_cycle, "unfinished");
  if (job.first_core == 0) {
    layers_.emplace(job.program->program.notes).job_started(job.begin_cycle);
    layers_->on_charge = [this, &kept](size_t layer, std::int64_t begin, std::int64_t end) {
      select(&kept);
      recorder_.layer_charged(layer, begin, end);
    };
  }
}

void PlatformTimeline::job_ended(const FollowedJob& job, const vnpu_completion* record,
                                 std::int64_t cycle) {
  if (job.first_core == 0 && layers_) {
    layers_->job_finished({}, cycle);
    layers_.reset();
  }
  OpenLane& ring = rings_.at(job.first_core);
  ring.begin(job.begin_cycle, job_status_name(record));
  ring.end(cycle);
  const bool is_cut_short = record == nullptr || record->status == VNPU_JOB_STATUS_FAULTED;
  for (int core = job.first_core; core < kMostCores; ++core) {
    if (owners_.at(core) == &jobs_.at(job.first_core)) {
      owners_.at(core) = nullptr;
      if (is_cut_short) {
        recorder_.abandon_commands(core, cycle);
      }
    }
  }
}

void PlatformTimeline::finish(Ending /*ending*/) { end_cycle_ = now_cycle(); }

void PlatformTimeline::command_issued(const hw::IssuedCommand& command, std::int64_t cycle) {
  recorder_.command_issued(adopt(command), cycle);
  if (layers_) {
    layers_->command_issued(command, cycle);
  }
}

void PlatformTimeline::command_started(const hw::IssuedCommand& command, std::int64_t cycle) {
  end_chain(command.queue, cycle);
  recorder_.command_started(adopt(command), cycle);
}

void PlatformTimeline::command_completed(const hw::IssuedCommand& command, std::int64_t cycle) {
  recorder_.command_completed(adopt(command), cycle);
  if (layers_) {
    layers_->command_completed(command, cycle);
  }
}

void PlatformTimeline::descriptor_fetched(const hw::IssuedCommand& chain, std::uint64_t /*address*/,
                                          const vnpu_descriptor& /*descriptor*/,
                                          std::int64_t cycle) {
  if (chain.sequence == hw::kNoCommand && !in_chain_[chain.queue.device_index()]) {
    in_chain_.set(chain.queue.device_index());
    select(nullptr);
    recorder_.command_started(direct_chain_on(chain.queue), cycle);
  }
}

void PlatformTimeline::end_chain(hw::QueueId queue, std::int64_t cycle) {
  if (in_chain_[queue.device_index()]) {
    in_chain_.reset(queue.device_index());
    recorder_.command_completed(direct_chain_on(queue), cycle);
  }
}

void PlatformTimeline::memory_accessed(const hw::MemoryAccess& access, std::int64_t cycle) {
  if (access.purpose == hw::Purpose::data) {
    select(access.sequence == hw::kNoCommand ? nullptr : owners_.at(access.queue.core));
    recorder_.memory_accessed(access, cycle);
  }
}

void PlatformTimeline::activity_changed(hw::QueueId queue, Activity activity, std::int64_t cycle) {
  if (activity == Activity::idle) {
    end_chain(queue, cycle);
  }
  if (queue.engine == Engine::sequencer && owners_.at(queue.core) != nullptr) {
    select(owners_.at(queue.core));
  }
  recorder_.activity_changed(queue, activity, cycle);
}

void PlatformTimeline::interrupts_changed(const hw::InterruptLines& lines, std::int64_t cycle) {
  if (!lines.line) {
    line_.end(cycle);
  } else if (!line_.open) {
    line_.begin(cycle, source_names(lines.state & lines.enable));
  }
}

void PlatformTimeline::cpu_slept(hw::WakeSources /*sources*/) { sleep_.begin(now_cycle(), "wfi"); }

void PlatformTimeline::cpu_woke() { sleep_.end(now_cycle()); }

}  // namespace vnpu::testbench
