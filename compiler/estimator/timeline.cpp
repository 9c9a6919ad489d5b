#include "compiler/estimator/timeline.hpp"

#include <algorithm>
#include <array>

#include "compiler/estimator/channel_model.hpp"
#include "compiler/stream/queues.hpp"
#include "spec/registers/structures.h"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

class TaskPlayer {
 public:
  TaskPlayer(const TaskList& list, Case which, const MemoryModel& memory, const Target& target)
      : list_(list),
        case_(which),
        target_(target),
        names_(fingerprint_of(target)),
        queues_(names_.count()),
        channels_(target.dma.channels),
        end_times_(list.tasks.size(), kNever),
        start_times_(list.tasks.size()),
        line_arrivals_(list.line_requests),
        line_trip_(round_trip(memory.price_record(target.sequencer.fetch_bytes, false))),
        record_trip_(round_trip(memory.price_record(sizeof(vnpu_completion), true))),
        sequencer_time_(round_trip(memory.price_record(sizeof(vnpu_job), false))),
        granted_cycles_(memory.full_buffer_cycles()) {}

  Timeline play() {
    while (true) {
      settle();
      if (next_task_ == list_.tasks.size()) {
        return attribute(sequencer_time_ + record_trip_);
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
      while (next_task_ < list_.tasks.size() && sequence(list_.tasks[next_task_])) {
        ++next_task_;
      }
      for (int queue = Queues::kMatrix; queue < names_.count(); ++queue) {
        while (!queues_[queue].entries.empty() && (retire(queues_[queue]) || begin(queue))) {
        }
      }
    }
  }

  /// The sequencer runs ahead of the present for as long as nothing else can affect it.
  bool sequence(const Task& task) {
    double time = sequencer_time_ + task.scalars_before;
    if (task.kind == Task::Kind::await_line) {
      sequencer_time_ = std::max(time, line_arrivals_[task.value]);
      return true;
    }
    if (task.kind == Task::Kind::request_line) {
      if (case_ == Case::typical && !reached(time)) {
        return false;
      }
      line_arrivals_[task.value] = time + line_trip_ + backlog_;
      sequencer_time_ = time;
      return true;
    }
    if (!may_issue(task, time)) {
      return false;
    }
    time = std::max(time, now_);
    if (task.queue != Queues::kSequencer) {
      queues_[task.queue].entries.push_back({next_task_, time});
    } else if (task.kind == Task::Kind::signal) {
      raise(task);
    }
    sequencer_time_ = task.kind == Task::Kind::end ? time : time + 1;
    return true;
  }

  bool may_issue(const Task& task, double time) {
    if (task.queue != Queues::kSequencer) {
      return std::ssize(queues_[task.queue].entries) < target_.sequencer.queue_depth;
    }
    if (task.kind == Task::Kind::end) {
      return std::ranges::all_of(queues_, [](const Queue& queue) { return queue.entries.empty(); });
    }
    return task.kind == Task::Kind::wait ? counters_[task.counter] >= task.value : reached(time);
  }

  void raise(const Task& signal) {
    counters_[signal.counter] = std::max(counters_[signal.counter], signal.value);
    changed_ = true;
  }

  bool retire(Queue& queue) {
    const std::size_t task = queue.entries.front().task;
    if (queue.begun == 0 || !reached(end_times_[task])) {
      return false;
    }
    if (list_.tasks[task].kind == Task::Kind::signal) {
      raise(list_.tasks[task]);
    }
    const bool was_full = std::ssize(queue.entries) == target_.sequencer.queue_depth;
    queue.entries.pop_front();
    --queue.begun;
    changed_ = changed_ || was_full || list_.tasks[next_task_].kind == Task::Kind::end;
    return true;
  }

  bool begin(int index) {
    Queue& queue = queues_[index];
    if (queue.begun == queue.entries.size() || (queue.begun > 0 && !names_.is_dma(index))) {
      return false;
    }
    const Entry& entry = queue.entries[queue.begun];
    const Task& task = list_.tasks[entry.task];
    const bool held = task.kind == Task::Kind::wait ? counters_[task.counter] < task.value
                                                    : task.ordered && queue.begun > 0;
    if (held || !reached(std::max(entry.issued, queue.front_free))) {
      return false;
    }
    if (task.kind == Task::Kind::transfer) {
      const TransferPrice& price = list_.transfers[task.value].price;
      start_times_[entry.task] = now_;
      queue.front_free = now_ + static_cast<double>(target_.dma.setup_cycles);
      channels_[index - names_.first_dma()].begin(entry.task, price.stages[case_], price.chunks,
                                                  queue.front_free);
    } else {
      end_times_[entry.task] =
          now_ + (task.kind == Task::Kind::compute ? list_.computes[task.value][case_] : 0);
    }
    ++queue.begun;
    return true;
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
    std::size_t layer = list_.tasks.back().layer;
    for (std::size_t task = 0; task < list_.tasks.size(); ++task) {
      if (list_.tasks[task].kind == Task::Kind::compute) {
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
  double sequencer_time_;  // when it has done its last task
  double granted_cycles_;  // the memory system's work in a full interconnect
  std::size_t next_task_ = 0;
  std::array<std::int64_t, kCounters> counters_{};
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
