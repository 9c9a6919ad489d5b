#include "compiler/estimator/timeline.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "compiler/estimator/channel_model.hpp"
#include "compiler/stream/queues.hpp"
#include "spec/registers/structures.h"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

/// When each counter of a job rose, as far as that matters: news takes time between cores.
class CounterBoard {
 public:
  CounterBoard(int cores, const LinkTarget& link)
      : values_(job_counter(cores, 0)),
        rises_(cores > 1 ? values_.size() : 0),
        latency_(static_cast<double>(link.latency_cycles)) {}

  void raise(const Task& signal, int core, double now) {
    if (signal.value > values_[signal.peers]) {
      values_[signal.peers] = signal.value;
      if (!rises_.empty()) {
        rises_[signal.peers].push_back({signal.value, now + delay(signal, core)});
      }
    }
  }

  /// When `core` sees that the wait is met; kNever if no signal has met it yet.
  [[nodiscard]] double met_at(const Task& wait, int core) const {
    if (values_[wait.peers] < wait.value) {
      return kNever;
    }
    if (rises_.empty() || wait.value <= 0) {
      return 0;
    }
    return std::ranges::lower_bound(rises_[wait.peers], wait.value, {}, &Rise::value)->time +
           delay(wait, core);
  }

 private:
  struct Rise {
    std::int64_t value = 0;
    double time = 0;
  };

  [[nodiscard]] double delay(const Task& task, int core) const {
    return task.peers / kCounters == core ? 0 : latency_;
  }

  std::vector<std::int64_t> values_;
  std::vector<std::vector<Rise>> rises_;
  double latency_;
};

class TaskPlayer {
 public:
  TaskPlayer(const TaskList& list, Case which, const MemoryModel& memory, const Target& target)
      : list_(list),
        case_(which),
        target_(target),
        names_(list.hardware),
        queues_(names_.count()),
        channels_(names_.cores() * target.dma.channels),
        end_times_(list.tasks.size(), kNever),
        start_times_(list.tasks.size()),
        line_arrivals_(list.line_requests),
        line_trip_(round_trip(memory.price_record(target.sequencer.fetch_bytes, false))),
        record_trip_(round_trip(memory.price_record(sizeof(vnpu_completion), true))),
        granted_cycles_(memory.full_buffer_cycles()),
        counters_(names_.cores(), target.link) {
    const double start = round_trip(memory.price_record(sizeof(vnpu_job), false));
    for (std::size_t task = 0; std::ssize(cores_) < names_.cores(); ++task) {
      if (task == 0 || list.tasks[task - 1].kind == Task::Kind::end) {
        cores_.push_back({.number = static_cast<int>(cores_.size()), .next = task, .time = start});
      }
    }
  }

  Timeline play() {
    while (true) {
      settle();
      if (std::ranges::all_of(cores_, &Core::ended)) {
        return attribute(std::ranges::max(cores_, {}, &Core::time).time + record_trip_);
      }
      share_memory();
      if (next_event_ == kNever) {
        throw InputError("the program deadlocks; `vnpu verify` names the waits");
      }
      for (ChannelModel& channel : channels_) {
        channel.advance(now_, next_event_,
                        [this](std::size_t task, double time) { end_times_[task] = time; });
      }
      now_ = next_event_;
    }
  }

 private:
  struct Entry {
    std::size_t task = 0;
    double issued = 0;
  };

  struct Queue {
    std::deque<Entry> entries;
    std::size_t begun = 0;  // entries; a DMA channel has several under way
    double front_free = 0;  // when it can begin another
  };

  struct Core {
    int number = 0;
    std::size_t next = 0;  // task
    double time = 0;       // when its sequencer has done the one before
    bool ended = false;
    double port_free = 0;  // for what other cores send from their VTCM
  };

  [[nodiscard]] double round_trip(const TransactionPrice& price) const {
    return price.latency[case_] + (case_ == Case::typical ? price.occupancy.typical : 0);
  }

  /// Whether `time` has come. If not, makes sure that we look again then.
  bool reached(double time) {
    if (time > now_) {
      next_event_ = std::min(next_event_, time);
    }
    return time <= now_;
  }

  /// Does all that can be done at this moment.
  void settle() {
    for (changed_ = true; changed_;) {
      changed_ = false;
      next_event_ = kNever;
      for (Core& core : cores_) {
        while (!core.ended && sequence(core, list_.tasks[core.next])) {
          core.ended = list_.tasks[core.next++].kind == Task::Kind::end;
        }
        Queue* queues = &queues_[names_.sequencer_of(core.number)];
        for (int own = Queues::kMatrix; own < names_.per_core(); ++own) {
          Queue& queue = queues[own];
          while (!queue.entries.empty() && (retire(core, queue) || begin(core, queue, own))) {
          }
        }
      }
    }
  }

  /// The sequencer runs ahead of the present for as long as nothing else can affect it.
  bool sequence(Core& core, const Task& task) {
    double time = core.time + task.scalars_before;
    if (task.kind == Task::Kind::await_line) {
      core.time = std::max(time, line_arrivals_[task.value]);
      return true;
    }
    if (task.kind == Task::Kind::request_line) {
      if (case_ == Case::typical && !reached(time)) {
        return false;
      }
      line_arrivals_[task.value] = time + line_trip_ + backlog_;
      core.time = time;
      return true;
    }
    if (!may_issue(core, task, time)) {
      return false;
    }
    time = std::max(time, now_);
    if (task.queue != names_.sequencer_of(core.number)) {
      queues_[task.queue].entries.push_back({core.next, time});
    } else if (task.kind == Task::Kind::signal) {
      raise(core, task);
    }
    core.time = task.kind == Task::Kind::end ? time : time + 1;
    return true;
  }

  bool may_issue(const Core& core, const Task& task, double time) {
    if (task.queue != names_.sequencer_of(core.number)) {
      return std::ssize(queues_[task.queue].entries) < target_.sequencer.queue_depth;
    }
    if (task.kind == Task::Kind::end) {
      return std::ranges::all_of(std::span(queues_).subspan(task.queue, names_.per_core()),
                                 [](const Queue& queue) { return queue.entries.empty(); });
    }
    return reached(task.kind == Task::Kind::wait ? counters_.met_at(task, core.number) : time);
  }

  void raise(const Core& core, const Task& signal) {
    counters_.raise(signal, core.number, now_);
    changed_ = true;
  }

  bool retire(const Core& core, Queue& queue) {
    const std::size_t task = queue.entries.front().task;
    if (queue.begun == 0 || !reached(end_times_[task])) {
      return false;
    }
    if (list_.tasks[task].kind == Task::Kind::signal) {
      raise(core, list_.tasks[task]);
    }
    const bool was_full = std::ssize(queue.entries) == target_.sequencer.queue_depth;
    queue.entries.pop_front();
    --queue.begun;
    changed_ = changed_ || was_full || list_.tasks[core.next].kind == Task::Kind::end;
    return true;
  }

  /// `own` numbers the queue among its core's.
  bool begin(const Core& core, Queue& queue, int own) {
    if (queue.begun == queue.entries.size() || (queue.begun > 0 && own < names_.first_dma())) {
      return false;
    }
    const Entry& entry = queue.entries[queue.begun];
    const Task& task = list_.tasks[entry.task];
    const bool held = task.kind == Task::Kind::wait ? !reached(counters_.met_at(task, core.number))
                                                    : task.ordered && queue.begun > 0;
    if (held || !reached(std::max(entry.issued, queue.front_free))) {
      return false;
    }
    if (task.kind == Task::Kind::transfer) {
      const TransferPrice& price = list_.transfers[task.value].price;
      start_times_[entry.task] = now_;
      queue.front_free = now_ + static_cast<double>(target_.dma.setup_cycles);
      channels_[core.number * target_.dma.channels + own - names_.first_dma()].begin(
          entry.task, price.stages[case_], price.chunks, queue.front_free,
          take_ports(task.peers, price, queue.front_free));
    } else {
      end_times_[entry.task] =
          now_ + (task.kind == Task::Kind::compute ? list_.computes[task.value][case_] : 0);
    }
    ++queue.begun;
    return true;
  }

  /// Returns when the last of the receivers' ports has taken the transfer in. One from DDR comes
  /// too thinly to hold up others.
  double take_ports(CoreSet receivers, const TransferPrice& price, double ready) {
    double free = 0;
    if (receivers != 0 && case_ == Case::typical && price.read_bytes == 0) {
      for (Core& core : cores_) {
        if (has_core(receivers, core.number)) {
          core.port_free = std::max(core.port_free, ready) + price.port_cycles;
          free = std::max(free, core.port_free);
        }
      }
    }
    return free;
  }

  void share_memory() {
    if (case_ != Case::typical) {
      for (ChannelModel& channel : channels_) {
        next_event_ = std::min(next_event_, channel.grant(now_, 1));
      }
      return;
    }
    // The interconnect fills its buffer by priority, and DDR serves what is in it alike.
    const auto window = static_cast<double>(target_.dma.outstanding);
    std::array<double, kHighestDmaPriority + 1> asked{};
    for (const ChannelModel& channel : channels_) {
      asked.at(channel.priority()) += channel.demand(now_, window);
    }
    std::array<double, kHighestDmaPriority + 1> admitted_part{};
    backlog_ = 0;
    for (std::int64_t priority = kHighestDmaPriority; priority >= 0; --priority) {
      const double admitted = std::clamp(granted_cycles_ - backlog_, 0.0, asked.at(priority));
      admitted_part.at(priority) = admitted > 0 ? admitted / asked.at(priority) : 0;
      backlog_ += admitted;
    }
    const auto share_of = [&](const ChannelModel& channel) {
      const double admitted = channel.demand(now_, window) * admitted_part.at(channel.priority());
      return admitted > 0 ? admitted / backlog_ : 0;
    };
    double writing = 0;
    double mixing = 0;
    for (const ChannelModel& channel : channels_) {
      writing += channel.is_writing() ? share_of(channel) : 0;
      mixing += share_of(channel) * (channel.mixing() - 1);
    }
    const double slowdown = 1 + 2 * std::min(writing, 1 - writing) * mixing;
    for (ChannelModel& channel : channels_) {
      next_event_ = std::min(next_event_, channel.grant(now_, share_of(channel) / slowdown));
    }
  }

  [[nodiscard]] Timeline attribute(double cycles) const {
    const std::vector<double> by_layer(list_.layers.size());
    Timeline timeline{cycles, by_layer, by_layer};
    std::vector<double> moved_until(queues_.size());
    double attributed = 0;
    std::size_t layer = list_.tasks[cores_.front().next - 1].layer;
    for (std::size_t task = 0; task < list_.tasks.size(); ++task) {
      if (list_.tasks[task].kind == Task::Kind::compute && task < cores_.front().next) {
        layer = list_.tasks[task].layer;
        timeline.layer_cycles[layer] += std::max(end_times_[task] - attributed, 0.0);
        attributed = std::max(attributed, end_times_[task]);
      } else if (list_.tasks[task].kind == Task::Kind::transfer) {
        double& until = moved_until[list_.tasks[task].queue];
        timeline.transfer_cycles[list_.tasks[task].layer] +=
            std::max(end_times_[task] - std::max(until, start_times_[task]), 0.0);
        until = std::max(until, end_times_[task]);
      }
    }
    timeline.layer_cycles[layer] += cycles - attributed;
    return timeline;
  }

  const TaskList& list_;
  Case case_;
  const Target& target_;
  Queues names_;
  std::vector<Queue> queues_;
  std::vector<ChannelModel> channels_;
  std::vector<double> end_times_;      // by task
  std::vector<double> start_times_;    // of the transfers, by task
  std::vector<double> line_arrivals_;  // by request
  double line_trip_;
  double record_trip_;
  double granted_cycles_;  // the memory system's work in a full interconnect
  CounterBoard counters_;
  std::vector<Core> cores_;
  double now_ = 0;
  double next_event_ = kNever;
  double backlog_ = 0;    // what the interconnect holds now; even command fetch waits behind it
  bool changed_ = false;  // in a way that may free what has already been looked at
};

}  // namespace

Timeline play_tasks(const TaskList& list, Case which, const MemoryModel& memory,
                    const Target& target) {
  return TaskPlayer(list, which, memory, target).play();
}

}  // namespace vnpu::compiler
