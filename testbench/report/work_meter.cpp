#include "testbench/report/work_meter.hpp"

#include <algorithm>
#include <utility>

#include "spec/program/notes.hpp"

namespace vnpu::testbench {
namespace {

bool is_engine_work(const hw::IssuedCommand& issued) {
  return issued.queue.engine != Engine::sequencer && issued.sequence != hw::kNoCommand &&
         issued.command.opcode != Opcode::wait && issued.command.opcode != Opcode::signal;
}

}  // namespace

WorkMeter::WorkMeter(const Program& program)
    : program_(program), layers_(std::max<size_t>(program.notes.layers.size(), 1)) {}

void WorkMeter::job_loaded(const vnpu_job& job, const uint64_t* arguments, int64_t /*cycle*/) {
  spill_address_ = job.argument_count > kSpillArgument ? arguments[kSpillArgument] : 0;
}

void WorkMeter::command_started(const hw::IssuedCommand& command, int64_t cycle) {
  if (is_engine_work(command)) {
    work_of(command.queue).starts.push_back(cycle);
  }
}

void WorkMeter::command_completed(const hw::IssuedCommand& command, int64_t cycle) {
  if (!is_engine_work(command)) {
    return;
  }
  QueueWork& queue = work_of(command.queue);
  const int64_t cycles =
      cycle - std::max(queue.starts.front(), std::exchange(queue.charged_until, cycle));
  queue.starts.pop_front();
  const size_t index = layer_index_at(program_.notes, command.offset);
  LayerWork& layer = layers_[index];
  if (command.queue.engine == Engine::dma) {
    layer.transfer_cycles += cycles;
    return;
  }
  queue.layer_cycles.resize(layers_.size());
  queue.layer_cycles[index] += cycles;
  int64_t& busiest =
      command.queue.engine == Engine::matrix ? layer.matrix_cycles : layer.vector_cycles;
  busiest = std::max(busiest, queue.layer_cycles[index]);
}

void WorkMeter::memory_accessed(const hw::MemoryAccess& access, int64_t /*cycle*/) {
  if (access.purpose == hw::Purpose::data &&
      std::cmp_less(access.address - spill_address_, program_.memory.spill_fill_buffer_size)) {
    LayerWork& layer = layers_[layer_index_at(program_.notes, access.offset)];
    (access.is_write ? layer.spill_bytes : layer.fill_bytes) += access.bytes;
  }
}

WorkMeter::QueueWork& WorkMeter::work_of(const hw::QueueId& queue) {
  const size_t index = queue.device_index();
  queues_.resize(std::max(queues_.size(), index + 1));
  return queues_[index];
}

}  // namespace vnpu::testbench
