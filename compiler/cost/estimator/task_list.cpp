#include "compiler/cost/estimator/task_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/analysis/stream/legality.hpp"
#include "spec/commands/codec.hpp"
#include "spec/commands/footprint.hpp"
#include "spec/data_type.hpp"
#include "spec/support/arithmetic.hpp"

namespace vnpu::compiler {
namespace {

/// Keeps an estimate within about a gigabyte.
constexpr std::size_t kMostTasks = 20'000'000;
constexpr std::size_t kMostTransfers = 3'000'000;
/// Memory that is reserved costs nothing until it is used, but memory that is outgrown does.
constexpr std::size_t kUsualTasks = 100'000;

void add_cycles(ByCase<double>& total, const ByCase<double>& more) {
  total = {total.best + more.best, total.typical + more.typical, total.worst + more.worst};
}

/// What a channel takes of itself. One whose window only mirrors DDR's pace is not the limit.
double own_cycles(const TransferStages& typical) {
  constexpr double kClearlySlower = 1.1;
  return std::max(typical.channel,
                  typical.window > kClearlySlower * typical.memory ? typical.window : 0);
}

/// The cost tables' factors on one unit's formula.
class UnitFactors {
 public:
  UnitFactors(const Corrections& corrections, CostTable unit)
      : integer_(corrections.factor({unit, CostSubject::integer})),
        floating_(corrections.factor({unit, CostSubject::floating})) {}

  [[nodiscard]] double of(bool floats) const { return floats ? floating_ : integer_; }

 private:
  double integer_;
  double floating_;
};

/// The estimate allows a target that differs in anything but too few cores.
Fingerprint estimated_hardware(const Program& program, const Target& target) {
  const Fingerprint hardware = hardware_for(program.fingerprint, target);
  if (program.fingerprint.cores > hardware.cores) {
    throw InputError(fmt::format("the program needs {} cores, but target {} has {}",
                                 program.fingerprint.cores, target.name, hardware.cores));
  }
  return hardware;
}

class TaskLister {
 public:
  TaskLister(const Program& program, const MemoryModel& memory, const Target& target)
      : memory_(memory),
        target_(target),
        hardware_(estimated_hardware(program, target)),
        queues_(hardware_),
        legality_(hardware_),
        line_cost_(memory.cost_of_record(target.sequencer.fetch_bytes, false)),
        last_line_((std::ssize(program.commands) - 1) / target.sequencer.fetch_bytes),
        slots_(target.sequencer.buffer_bytes / target.sequencer.fetch_bytes),
        transfers_(program, memory, target, queues_.count()) {
    list_.hardware = hardware_;
    list_.tasks.reserve(
        std::clamp(program.commands.size() / kCommandAlignment, kUsualTasks, kMostTasks));
    list_.layers.assign(std::max<std::size_t>(program.notes.layers.size(), 1),
                        {.queue_cycles = std::vector<ByCase<double>>(queues_.count())});
  }

  void visit(const WalkedCommand& walked) {
    layer_ = static_cast<std::int32_t>(walked.layer);
    fetch(walked);
    add_cycles(totals().queue_cycles[queues_.sequencer_of(walked.core)], {1, 1, 1});
    switch (walked.command.opcode) {
      case Opcode::wait:
        add_counter_task(walked, Task::Kind::wait, as<command::Wait>(walked.command));
        break;
      case Opcode::signal:
        add_counter_task(walked, Task::Kind::signal, as<command::Signal>(walked.command));
        break;
      case Opcode::dma_copy:
      case Opcode::dma_send:
      case Opcode::dma_fill:
        add_transfer(walked);
        break;
      case Opcode::matrix_multiply:
        add_product(walked);
        break;
      case Opcode::vector_run:
        add_vector_run(walked);
        break;
      case Opcode::end:
        end_core(walked.core);
        break;
      default:
        add_scalar(walked.command.opcode);
    }
  }

  TaskList finish(const WalkResult& result) {
    result.require_complete();
    if (result.data_dependent) {
      list_.caveats.push_back(fmt::format(
          "the program loads scalars from its data; the estimate takes each as {}, so its range "
          "holds only if other values cause the same work",
          kLoadedScalarStandIn));
    }
    if (has_chain_) {
      list_.caveats.emplace_back(
          "the transfers of dma.chain are described in memory, and the estimate leaves them out");
    }
    list_.transfers = std::move(transfers_.kinds);
    return std::move(list_);
  }

 private:
  /// A place in the sequencer's buffer of commands.
  struct LineSlot {
    std::int64_t line = -1;
    std::int64_t request = 0;
    bool awaited = false;
  };

  WorkTotals& totals() { return list_.layers[layer_]; }

  void add(Task task) {
    if (list_.tasks.size() == kMostTasks || transfers_.kinds.size() > kMostTransfers) {
      throw InputError(
          fmt::format("an estimate follows at most {} queued commands and {} different transfers",
                      kMostTasks, kMostTransfers));
    }
    task.layer = layer_;
    task.scalars_before = std::exchange(scalars_, 0);
    list_.tasks.push_back(task);
  }

  void end_core(int core) {
    add({.kind = Task::Kind::end, .queue = queues_.sequencer_of(core)});
    std::ranges::fill(slots_, LineSlot{});
    current_line_ = {};
    legality_ = Legality(hardware_);
    traced_lanes_.reset();
  }

  void fetch(const WalkedCommand& walked) {
    if (current_line_.contains({walked.offset, walked.offset + walked.bytes})) {
      return;
    }
    const std::int64_t line_bytes = target_.sequencer.fetch_bytes;
    const std::int64_t first = walked.offset / line_bytes;
    current_line_ = {first * line_bytes, (first + 1) * line_bytes};
    const std::int64_t horizon = std::min(first + std::ssize(slots_) / 2, last_line_);
    for (std::int64_t line = first; line <= horizon; ++line) {
      LineSlot& slot = slots_[line % std::ssize(slots_)];
      if (slot.line != line) {
        slot = {line, list_.line_requests++};
        add({.kind = Task::Kind::request_line, .value = slot.request});
        // The last line of the stream may be short.
        add_cycles(totals().memory_cycles,
                   {line < last_line_ ? line_cost_.occupancy.best : 0, line_cost_.occupancy.typical,
                    line_cost_.occupancy.worst});
        totals().transactions += 1;
        totals().disturbance_cycles += line_cost_.disturbance;
      }
    }
    for (std::int64_t line = first; line * line_bytes < walked.offset + walked.bytes; ++line) {
      LineSlot& slot = slots_[line % std::ssize(slots_)];
      if (!std::exchange(slot.awaited, true)) {
        add({.kind = Task::Kind::await_line, .value = slot.request});
      }
    }
  }

  [[noreturn]] static void refuse(const WalkedCommand& walked, const std::string& error) {
    throw IllegalStream(fmt::format("the command at offset 0x{:x} is illegal on this target: {}",
                                    walked.offset, error));
  }

  int checked_queue(const WalkedCommand& walked) {
    if (const std::string error = legality_.check(walked); !error.empty()) {
      refuse(walked, error);
    }
    return queues_.find(queue_of(walked.command), walked.core)
        .value_or(queues_.sequencer_of(walked.core));
  }

  void add_scalar(Opcode opcode) {
    ++scalars_;
    has_chain_ = has_chain_ || opcode == Opcode::dma_chain;
    if (opcode == Opcode::vector_begin || opcode == Opcode::vector_step) {
      traced_lanes_.reset();
    }
  }

  template <typename WaitOrSignal>
  void add_counter_task(const WalkedCommand& walked, Task::Kind kind, const WaitOrSignal& command) {
    const int queue = checked_queue(walked);
    add({.kind = kind,
         .is_queued = queue != queues_.sequencer_of(walked.core),
         .peers = static_cast<std::uint16_t>(job_counter(command.core, command.counter)),
         .queue = queue,
         .value = command.value});
  }

  void add_product(const WalkedCommand& walked) {
    const int queue = checked_queue(walked);
    const auto multiply = as<command::MatrixMultiply>(walked.command);
    add_compute(queue, matrix_cost(multiply, target_),
                matrix_factors_.of(is_float(multiply.input_type)));
  }

  /// Only what the cost rests on is checked: the rules on addresses take far longer to apply.
  void add_vector_run(const WalkedCommand& walked) {
    const auto run = as<command::VectorRun>(walked.command);
    if (traced_lanes_ != run.lanes) {
      dataflow_ = trace_dataflow(walked.staged.steps, run.lanes);
      traced_lanes_ = run.lanes;
      has_floats_ = std::ranges::any_of(
          walked.staged.steps, [](const command::VectorStep& step) { return is_float(step.type); });
    }
    const std::optional<int> queue = queues_.find(queue_of(walked.command), walked.core);
    if (!queue || !dataflow_.error.empty()) {
      refuse(walked, legality_.check(walked));
    }
    add_compute(*queue, vector_cost(walked.staged, dataflow_, run, target_),
                vector_factors_.of(has_floats_));
  }

  void add_compute(int queue, ComputeCost cost, double factor) {
    cost.cycles.typical *= factor;
    add({.kind = Task::Kind::compute,
         .is_queued = true,
         .queue = queue,
         .value = std::ssize(list_.computes)});
    list_.computes.push_back(cost.cycles);
    add_cycles(totals().queue_cycles[queue], cost.cycles);
    totals().bank_cycles += cost.bank_cycles;
  }

  void add_transfer(const WalkedCommand& walked) {
    const int queue = checked_queue(walked);
    const CoreSet receivers = cores_of(walked.command) & ~only_core(walked.core);
    const std::size_t kind = transfers_.enter(walked.command, queue, receivers);
    add({.kind = Task::Kind::transfer,
         .is_queued = true,
         .ordered = is_ordered_transfer(walked.command),
         .peers = static_cast<std::uint16_t>(receivers),
         .queue = queue,
         .value = static_cast<std::int64_t>(kind)});
    const TransferCost& cost = transfers_.kinds[kind].cost;
    const auto& [best, typical, worst] = cost.stages;
    WorkTotals& layer = totals();
    add_cycles(layer.queue_cycles[queue],
               {best.channel, own_cycles(typical),
                worst.lead + worst.channel + worst.tail + worst.delivery});
    add_cycles(layer.memory_cycles, {best.memory, typical.memory, cost.worst_memory_cycles});
    layer.disturbance_cycles += cost.disturbance_cycles;
    layer.bank_cycles += cost.bank_cycles;
    layer.transactions += cost.transactions;
    layer.read_bytes = checked_add(layer.read_bytes, cost.read_bytes, "the traffic");
    layer.write_bytes = checked_add(layer.write_bytes, cost.write_bytes, "the traffic");
  }

  const MemoryModel& memory_;
  const Target& target_;
  Fingerprint hardware_;
  Queues queues_;
  Legality legality_;
  TransactionCost line_cost_;
  std::int64_t last_line_;
  std::vector<LineSlot> slots_;
  TransferCache transfers_;
  UnitFactors matrix_factors_{memory_.corrections(), CostTable::matrix};
  UnitFactors vector_factors_{memory_.corrections(), CostTable::vector};
  ByteRange current_line_;
  Dataflow dataflow_;
  std::optional<Lanes> traced_lanes_;  // set while dataflow_ is that of the staged program
  bool has_floats_ = false;            // likewise
  std::int32_t layer_ = 0;
  std::int32_t scalars_ = 0;
  bool has_chain_ = false;
  TaskList list_;
};

/// At worst a channel waits for all the others' traffic, but its own runs beside the other engines.
/// So one channel's memory time, and the most is gained with the busiest, may go into its stages.
void overlap_main_channel(TaskList& list) {
  WorkTotals all;
  for (const WorkTotals& layer : list.layers) {
    all.add(layer);
  }
  std::vector<double> by_queue(all.queue_cycles.size());
  for (const auto& [cost, queue, count] : list.transfers) {
    by_queue[queue] += count * cost.worst_memory_cycles;
  }
  const auto main_queue = std::ranges::max_element(by_queue) - by_queue.begin();

  double disturbance = all.disturbance_cycles;
  double exposure = 0;  // what the main channel loses if every one of its rows is closed
  for (auto& [cost, queue, count] : list.transfers) {
    if (queue == main_queue) {
      cost.stages.worst.channel = cost.undisturbed_channel_cycles;
      disturbance -= count * cost.disturbance_cycles;
      exposure += count * (cost.worst_memory_cycles - cost.undisturbed_memory_cycles);
    }
  }
  list.unhidden_memory_cycles =
      all.memory_cycles.worst - by_queue[main_queue] + std::min(disturbance, exposure);
}

}  // namespace

void WorkTotals::add(const WorkTotals& other) {
  queue_cycles.resize(other.queue_cycles.size());
  for (std::size_t queue = 0; queue < queue_cycles.size(); ++queue) {
    add_cycles(queue_cycles[queue], other.queue_cycles[queue]);
  }
  add_cycles(memory_cycles, other.memory_cycles);
  disturbance_cycles += other.disturbance_cycles;
  bank_cycles += other.bank_cycles;
  transactions += other.transactions;
  read_bytes = checked_add(read_bytes, other.read_bytes, "the traffic");
  write_bytes = checked_add(write_bytes, other.write_bytes, "the traffic");
}

TaskList list_tasks(const Program& program, const MemoryModel& memory, const Target& target) {
  TaskLister lister(program, memory, target);
  TaskList list = lister.finish(walk_while(program, [&](const WalkedCommand& walked) {
    lister.visit(walked);
    return true;
  }));
  overlap_main_channel(list);
  return list;
}

}  // namespace vnpu::compiler
