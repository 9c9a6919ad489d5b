#include "compiler/cost/estimator/timeline.hpp"

#include <algorithm>
#include <span>

#include "compiler/analysis/stream/queues.hpp"
#include "compiler/analysis/stream/walker.hpp"
#include "compiler/cost/estimator/counter_board.hpp"
#include "compiler/cost/estimator/shared_memory.hpp"
#include "spec/registers/structures.h"
#include "spec/support/error.hpp"

namespace vnpu::compiler {
namespace {

/// A task's times follow from those of the tasks before it, so each queue runs as far ahead as
/// those are known. A clock paces only what others can affect: the use of the shared memory system,
/// and counters that several queues signal.
class TaskPlayer {
 public:
  TaskPlayer(const TaskList& list, const MemoryModel& memory, const Target& target)
      : list_(list),
        target_(target),
        names_(list.hardware),
        line_cost_(memory.cost_of_record(target.sequencer.fetch_bytes, false)),
        job_cost_(memory.cost_of_record(sizeof(vnpu_job), false)),
        record_cost_(memory.cost_of_record(sizeof(vnpu_completion), true)),
        queued_(names_.count()),
        times_(list.tasks.size()),
        transfer_cycles_(list.layers.size()),
        line_arrivals_(list.line_requests),
        counters_(names_.cores(), target.link),
        shared_(names_.count(), memory, target) {
    for (std::uint32_t index = 0; index < list.tasks.size(); ++index) {
      const Task& task = list.tasks[index];
      if (task.kind == Task::Kind::signal) {
        counters_.expect(task);
      }
      if (task.kind == Task::Kind::end) {
        core_ends_.push_back(index + 1);
      } else if (task.is_queued) {
        queued_[task.queue].push_back(index);
      }
    }
  }

  /// Returns the cycles of the job.
  double play(Case which) {
    reset(which);
    while (true) {
      settle();
      if (std::ranges::all_of(cores_, &Core::ended)) {
        return std::ranges::max(cores_, {}, &Core::time).time + round_trip(record_cost_);
      }
      next_event_ = std::min(next_event_, shared_.deal(now_));
      if (next_event_ == kNever) {
        throw IllegalStream("the program deadlocks; `vnpu verify` names the waits");
      }
      shared_.advance(now_, next_event_, times_);
      now_ = next_event_;
    }
  }

  /// Of the last play, which took `cycles`.
  [[nodiscard]] std::vector<double> layer_cycles(double cycles) const {
    std::vector<double> by_layer(list_.layers.size());
    double attributed = 0;
    std::size_t layer = list_.tasks[core_ends_.front() - 1].layer;
    for (std::size_t task = 0; task < core_ends_.front(); ++task) {
      if (list_.tasks[task].kind == Task::Kind::compute) {
        layer = list_.tasks[task].layer;
        by_layer[layer] += std::max(times_[task] - attributed, 0.0);
        attributed = std::max(attributed, times_[task]);
      }
    }
    by_layer[layer] += cycles - attributed;
    return by_layer;
  }

  [[nodiscard]] const std::vector<double>& transfer_cycles() const { return transfer_cycles_; }

 private:
  struct Queue {
    const std::uint32_t* tasks = nullptr;
    std::int64_t issued = 0;  // how many of those
    std::int64_t begun = 0;
    std::int64_t retired = 0;
    double front_free = 0;  // when it can begin another; a DMA channel has several under way
    double last_retired = 0;
    double channel_free = 0;  // and the other stages of a DMA channel
    double window_free = 0;
    double memory_free = 0;
  };

  struct Core {
    int number = 0;
    std::span<Queue> queues;
    std::size_t next = 0;  // task
    double time = 0;       // when its sequencer has done the one before
    bool ended = false;
    double port_free = 0;  // for what other cores send from their VTCM
  };

  [[nodiscard]] double round_trip(const TransactionCost& cost) const {
    return cost.latency[case_] + (case_ == Case::typical ? cost.occupancy.typical : 0);
  }

  void reset(Case which) {
    case_ = which;
    now_ = 0;
    counters_.reset();
    std::ranges::fill(transfer_cycles_, 0);
    queues_.clear();
    for (const std::vector<std::uint32_t>& tasks : queued_) {
      queues_.push_back({.tasks = tasks.data()});
    }
    cores_.clear();
    for (int core = 0; core < names_.cores(); ++core) {
      cores_.push_back(
          {.number = core,
           .queues = std::span(queues_).subspan(names_.sequencer_of(core), names_.per_core()),
           .next = core == 0 ? 0 : core_ends_[core - 1],
           .time = round_trip(job_cost_)});
    }
  }

  /// Whether `time` has come. If not, makes sure that we look again then.
  bool reached(double time) {
    if (time > now_) {
      next_event_ = std::min(next_event_, time);
    }
    return time <= now_;
  }

  /// Does all that can be done without moving the clock.
  void settle() {
    for (changed_ = true; changed_;) {
      changed_ = false;
      next_event_ = kNever;
      for (Core& core : cores_) {
        while (!core.ended && sequence(core, list_.tasks[core.next])) {
          core.ended = list_.tasks[core.next++].kind == Task::Kind::end;
        }
        for (Queue& queue : core.queues) {
          while (queue.retired < queue.issued && (retire(core, queue) || begin(core, queue))) {
          }
        }
      }
    }
  }

  bool sequence(Core& core, const Task& task) {
    double time = core.time + task.scalars_before;
    if (task.is_queued) {
      Queue& queue = queues_[task.queue];
      if (const std::int64_t leaving = queue.issued - target_.sequencer.queue_depth; leaving >= 0) {
        if (leaving >= queue.retired) {
          return false;
        }
        time = std::max(time, times_[queue.tasks[leaving]]);
      }
      ++queue.issued;
      times_[core.next] = time;
      core.time = time + 1;
      return true;
    }
    time = run_itself(core, task, time);
    if (time != kNever) {
      core.time = time;
    }
    return time != kNever;
  }

  /// Returns when the sequencer is done with a task of its own, or kNever if that is not yet known.
  double run_itself(const Core& core, const Task& task, double time) {
    switch (task.kind) {
      case Task::Kind::await_line:
        return std::max(time, line_arrivals_[task.value]);
      case Task::Kind::request_line:
        if (case_ == Case::typical && !reached(time)) {
          return kNever;
        }
        line_arrivals_[task.value] = time + round_trip(line_cost_) + shared_.backlog_cycles();
        return time;
      case Task::Kind::wait:
        return std::max(time, counters_.met_at(task, core.number)) + 1;
      case Task::Kind::signal:
        return raise(core, task, time) ? time + 1 : kNever;
      default:
        for (const Queue& queue : core.queues) {
          time = std::max(time, queue.retired < queue.issued ? kNever : queue.last_retired);
        }
        return time;
    }
  }

  bool raise(const Core& core, const Task& signal, double time) {
    if (counters_.is_shared(signal) && !reached(time)) {
      return false;
    }
    counters_.raise(signal, core.number, time);
    changed_ = true;
    return true;
  }

  bool retire(const Core& core, Queue& queue) {
    const std::uint32_t index = queue.tasks[queue.retired];
    if (queue.retired == queue.begun || times_[index] == kNever) {
      return false;
    }
    const Task& task = list_.tasks[index];
    const double time = std::max(times_[index], queue.last_retired);
    if (task.kind == Task::Kind::signal && !raise(core, task, time)) {
      return false;
    }
    if (task.kind == Task::Kind::transfer) {
      transfer_cycles_[task.layer] += time - std::max(queue.last_retired, start_times_[index]);
    }
    changed_ = changed_ || queue.issued - queue.retired == target_.sequencer.queue_depth ||
               list_.tasks[core.next].kind == Task::Kind::end;
    times_[index] = queue.last_retired = time;
    ++queue.retired;
    return true;
  }

  bool begin(const Core& core, Queue& queue) {
    if (queue.begun == queue.issued) {
      return false;
    }
    const std::uint32_t index = queue.tasks[queue.begun];
    const Task& task = list_.tasks[index];
    double time = std::max(times_[index], queue.front_free);
    if (task.kind == Task::Kind::transfer) {
      return begin_transfer(queue, index, time);
    }
    if (task.kind == Task::Kind::compute) {
      time += list_.computes[task.value][case_];
    } else if (task.kind == Task::Kind::wait) {
      time = std::max(time, counters_.met_at(task, core.number));
      if (time == kNever) {
        return false;
      }
    }
    times_[index] = queue.front_free = time;
    ++queue.begun;
    return true;
  }

  /// The transfers of a channel take turns at each stage, in order.
  bool begin_transfer(Queue& queue, std::uint32_t index, double time) {
    const Task& task = list_.tasks[index];
    if (task.ordered && queue.retired < queue.begun) {
      return false;
    }
    const double start = task.ordered ? std::max(time, queue.last_retired) : time;
    const double ready = start + static_cast<double>(target_.dma.setup_cycles);
    if (case_ == Case::typical && !reached(ready)) {
      return false;
    }
    const TransferCost& cost = list_.transfers[task.value].cost;
    const TransferStages& stages = cost.stages[case_];
    queue.channel_free = std::max(queue.channel_free, ready + stages.lead) + stages.channel;
    queue.window_free = std::max(queue.window_free, ready) + stages.window;
    const double sent =
        std::max(queue.channel_free + stages.tail, take_ports(task.peers, cost, ready));
    const double earliest_end = std::max(sent + stages.delivery, queue.window_free);
    if (case_ == Case::typical) {
      shared_.begin(task.queue, index, cost, earliest_end);
      times_[index] = kNever;
    } else {
      queue.memory_free = std::max(queue.memory_free, ready) + stages.memory;
      times_[index] = std::max(earliest_end, queue.memory_free + stages.drain);
    }
    start_times_[index] = start;
    queue.front_free = ready;
    ++queue.begun;
    return true;
  }

  /// Returns when the last of the receivers' ports has taken the transfer in. One from DDR comes
  /// too thinly to hold up others.
  double take_ports(CoreSet receivers, const TransferCost& cost, double ready) {
    double free = 0;
    if (receivers != 0 && case_ == Case::typical && cost.read_bytes == 0) {
      for (Core& core : cores_) {
        if (has_core(receivers, core.number)) {
          core.port_free = std::max(core.port_free, ready) + cost.port_cycles;
          free = std::max(free, core.port_free);
        }
      }
    }
    return free;
  }

  const TaskList& list_;
  const Target& target_;
  Queues names_;
  TransactionCost line_cost_;
  TransactionCost job_cost_;
  TransactionCost record_cost_;
  std::vector<std::vector<std::uint32_t>> queued_;  // the tasks of each queue
  std::vector<std::size_t> core_ends_;              // past the last task of each core
  /// By queued task: when it is issued; once it has begun, when it ends; then when it retires.
  std::vector<double> times_;
  std::vector<double> start_times_ = times_;  // of the transfers
  std::vector<double> transfer_cycles_;
  std::vector<double> line_arrivals_;  // by request
  CounterBoard counters_;
  SharedMemory shared_;  // idle but in the typical case

  Case case_ = Case::best;
  std::vector<Queue> queues_;
  std::vector<Core> cores_;
  double now_ = 0;
  double next_event_ = kNever;
  bool changed_ = false;  // in a way that may free what has already been looked at
};

}  // namespace

Timeline play_tasks(const TaskList& list, const MemoryModel& memory, const Target& target) {
  TaskPlayer player(list, memory, target);
  Timeline timeline;
  timeline.cycles.best = player.play(Case::best);
  timeline.cycles.worst = player.play(Case::worst);
  timeline.cycles.typical = player.play(Case::typical);
  timeline.layer_cycles = player.layer_cycles(timeline.cycles.typical);
  timeline.transfer_cycles = player.transfer_cycles();
  return timeline;
}

}  // namespace vnpu::compiler
