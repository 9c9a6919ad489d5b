// Unrolls a program into the tasks that the estimator replays.
#pragma once

#include <string>
#include <vector>

#include "compiler/cost/commands/compute_cost.hpp"
#include "compiler/cost/estimator/transfer_cache.hpp"
#include "spec/program/program.hpp"

namespace vnpu::compiler {

/// Something that the sequencer does or hands to a queue.
struct Task {
  enum class Kind : std::uint8_t {
    request_line,  // of the command stream; `value` numbers the request
    await_line,
    wait,
    signal,
    compute,   // `value` indexes TaskList::computes
    transfer,  // `value` indexes TaskList::transfers
    end,
  };

  Kind kind = Kind::end;
  bool is_queued : 1 = false;  // rather than run by the sequencer itself
  bool ordered : 1 = false;
  std::uint16_t peers = 0;  // a counter, numbered by job_counter; or the other cores of a dma.send
  std::int32_t queue = 0;
  std::int32_t layer = 0;
  std::int32_t scalars_before = 0;  // commands that the sequencer ran itself since the last task
  std::int64_t value = 0;
};

/// The work of some commands, in core cycles.
struct WorkTotals {
  std::vector<ByCase<double>> queue_cycles;  // by queue
  ByCase<double> memory_cycles;
  double disturbance_cycles = 0;
  double bank_cycles = 0;
  double transactions = 0;
  std::int64_t read_bytes = 0;
  std::int64_t write_bytes = 0;

  void add(const WorkTotals& other);
};

/// One run of a program, unrolled and costed.
struct TaskList {
  Fingerprint hardware;     // the target's, with the program's cores
  std::vector<Task> tasks;  // core by core in order of issue; each core's last is its end
  std::vector<ByCase<double>> computes;
  std::vector<TransferKind> transfers;
  std::int64_t line_requests = 0;
  double unhidden_memory_cycles = 0;  // at worst: what the transfers' stages leave out
  std::vector<WorkTotals> layers;
  std::vector<std::string> caveats;
};

/// Throws InputError if the stream is malformed, illegal or too long.
TaskList list_tasks(const Program& program, const MemoryModel& memory, const Target& target);

}  // namespace vnpu::compiler
