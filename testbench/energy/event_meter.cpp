#include "testbench/energy/event_meter.hpp"

#include <algorithm>
#include <bit>

#include "hw_models/dma/transfer.hpp"
#include "hw_models/matrix/matrix_timing.hpp"
#include "hw_models/vector/vector_timing.hpp"
#include "spec/commands/send.hpp"
#include "spec/commands/weight_coding.hpp"
#include "spec/target/rates.hpp"

namespace vnpu::testbench {
namespace {

std::int64_t& macs_for(const command::MatrixMultiply& multiply, EventCounts& events) {
  if (is_float(multiply.input_type)) {
    return multiply.input_type == DataType::bf16 ? events.bf16_macs : events.fp16_macs;
  }
  if (size_of(multiply.input_type) > 1) {
    return events.int16_macs;
  }
  return multiply.weight_format == WeightFormat::nibbles ? events.int4_macs : events.int8_macs;
}

void count_lines(const hw::CommandCost& cost, const Target& target, EventCounts& events) {
  for (const hw::LineTraffic& operand : cost.traffic) {
    events.vtcm_bytes += operand.lines * target.vtcm.line_bytes;
  }
}

void count_multiply(const command::MatrixMultiply& multiply, const Target& target,
                    EventCounts& events) {
  const hw::CommandCost cost = hw::matrix_cost(multiply, target);
  macs_for(multiply, events) += multiply.weight_format == WeightFormat::sparse
                                    ? cost.operations * kSparseKept / kSparseRun
                                    : cost.operations;
  if (multiply.keep == 0) {
    events.converts += multiply.output_height * multiply.output_width * multiply.columns;
  }
  count_lines(cost, target, events);
}

/// Its bytes of device memory are counted as they are accessed.
void count_transfer(const hw::TransferRequest& request, EventCounts& events) {
  const command::DmaCopy& copy = request.copy;
  // A descriptor is seen before it is checked, so its size may be anything.
  const auto bytes = static_cast<std::int64_t>(
      std::clamp<double>(static_cast<double>(copy.bytes) * static_cast<double>(copy.rows) *
                             static_cast<double>(copy.planes),
                         0, hw::kMaxTransferBytes));
  const int receivers = std::popcount(request.cores);
  if (!request.pattern && copy.source_space == Space::vtcm) {
    events.vtcm_bytes += bytes;
  }
  if (receivers > 0 || copy.destination_space == Space::vtcm) {
    events.vtcm_bytes += bytes * std::max(receivers, 1);
  }
  events.link_bytes += bytes * receivers;
}

}  // namespace

EventMeter::EventMeter(const ProgramNotes& notes, const Target& target)
    : finder_(notes), target_(target), layers_(std::max<size_t>(notes.layers.size(), 1)) {}

void EventMeter::command_completed(const hw::IssuedCommand& issued, std::int64_t /*cycle*/) {
  const Command& done = issued.command;
  if (done.opcode == Opcode::matrix_multiply) {
    count_multiply(as<command::MatrixMultiply>(done), target_, layer_at(issued.offset));
  } else if (done.opcode == Opcode::vector_run) {
    const hw::CommandCost cost =
        hw::vector_cost(*issued.vector_program, as<command::VectorRun>(done), target_);
    EventCounts& events = layer_at(issued.offset);
    events.vector_slots += cost.operations;
    count_lines(cost, target_, events);
  } else if (is_copy(done.opcode) || done.opcode == Opcode::dma_fill) {
    count_transfer(hw::request_of(done), layer_at(issued.offset));
  }
}

void EventMeter::descriptor_fetched(const hw::IssuedCommand& chain, std::uint64_t /*address*/,
                                    const vnpu_descriptor& descriptor, std::int64_t /*cycle*/) {
  count_transfer(hw::request_of(descriptor), layer_at(chain.offset));
}

void EventMeter::memory_accessed(const hw::MemoryAccess& access, std::int64_t /*cycle*/) {
  const std::int64_t burst = ddr_burst_bytes(target_.ddr);  // a power of two
  const auto into_burst = static_cast<std::int64_t>(access.address & (burst - 1));
  layer_at(access.offset).ddr_bytes += (into_burst + access.bytes + burst - 1) & -burst;
}

EventCounts& EventMeter::layer_at(std::int64_t offset) { return layers_[finder_.index_at(offset)]; }

}  // namespace vnpu::testbench
