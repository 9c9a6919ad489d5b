#include "testbench/report/layer_meter.hpp"

#include <algorithm>

namespace vnpu::testbench {
namespace {

/// Of a job's cores the first keeps the time: the compiler gives it the largest part of each
/// kernel.
bool is_compute(const hw::IssuedCommand& issued) {
  const Opcode opcode = issued.command.opcode;
  return (opcode == Opcode::matrix_multiply || opcode == Opcode::vector_run) &&
         issued.queue.core == 0;
}

}  // namespace

LayerMeter::LayerMeter(const ProgramNotes& notes) : finder_(notes) {
  usage_.layers.resize(std::max<size_t>(notes.layers.size(), 1));
}

void LayerMeter::job_started(int64_t cycle) { charged_until_ = cycle; }

void LayerMeter::job_finished(const vnpu_completion& /*record*/, int64_t cycle) {
  charge_until(cycle);
}

void LayerMeter::command_issued(const hw::IssuedCommand& command, int64_t /*cycle*/) {
  if (is_compute(command)) {
    pending_.push_back({command.sequence, finder_.index_at(command.offset)});
  }
}

void LayerMeter::command_completed(const hw::IssuedCommand& command, int64_t cycle) {
  if (!is_compute(command)) {
    return;
  }
  std::ranges::lower_bound(pending_, command.sequence, {}, &ComputeCommand::sequence)->completed =
      true;
  while (!pending_.empty() && pending_.front().completed) {
    charged_layer_ = pending_.front().layer;
    charge_until(cycle);
    pending_.pop_front();
  }
}

void LayerMeter::stand_in_used(const hw::IssuedCommand& /*command*/) {
  usage_.used_stand_in = true;
}

void LayerMeter::memory_accessed(const hw::MemoryAccess& access, int64_t /*cycle*/) {
  if (access.purpose != hw::Purpose::data) {
    usage_.control_bytes += access.bytes;
    return;
  }
  LayerUsage& layer = usage_.layers[finder_.index_at(access.offset)];
  (access.is_write ? layer.ddr_write_bytes : layer.ddr_read_bytes) += access.bytes;
}

void LayerMeter::charge_until(int64_t cycle) {
  if (on_charge) {
    on_charge(charged_layer_, charged_until_, cycle);
  }
  usage_.layers[charged_layer_].cycles += cycle - charged_until_;
  charged_until_ = cycle;
}

}  // namespace vnpu::testbench
