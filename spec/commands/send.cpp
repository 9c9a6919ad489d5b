#include "spec/commands/send.hpp"

#include <fmt/core.h>

#include <bit>

namespace vnpu {
namespace {

template <typename To, typename From>
To with_shared_fields(const From& from) {
  return {.channel = from.channel,
          .ordered = from.ordered,
          .priority = from.priority,
          .source_space = from.source_space,
          .bytes = from.bytes,
          .rows = from.rows,
          .planes = from.planes,
          .source = from.source,
          .source_row_stride = from.source_row_stride,
          .source_plane_stride = from.source_plane_stride,
          .destination = from.destination,
          .destination_row_stride = from.destination_row_stride,
          .destination_plane_stride = from.destination_plane_stride};
}

std::string check_core(std::int64_t core, std::int64_t job_cores) {
  return core < job_cores ? std::string()
                          : fmt::format("there is no core {}: the job has {}", core,
                                        job_cores == 1 ? "one core" : std::to_string(job_cores));
}

}  // namespace

command::DmaCopy copy_of(const Command& command) {
  if (command.opcode == Opcode::dma_copy) {
    return as<command::DmaCopy>(command);
  }
  auto copy = with_shared_fields<command::DmaCopy>(as<command::DmaSend>(command));
  copy.destination_space = Space::vtcm;
  return copy;
}

CoreSet cores_of(const Command& command) {
  return command.opcode == Opcode::dma_send ? as<command::DmaSend>(command).cores : 0;
}

command::DmaSendOf<Operand> send_of(const command::DmaCopyOf<Operand>& copy, CoreSet cores) {
  auto send = with_shared_fields<command::DmaSendOf<Operand>>(copy);
  send.cores = cores;
  return send;
}

std::string check_cores(const Command& command, std::int64_t job_cores) {
  if (command.opcode == Opcode::dma_send) {
    const CoreSet cores = cores_of(command);
    return cores == 0 ? "dma.send names no core" : check_core(std::bit_width(cores) - 1, job_cores);
  }
  if (command.opcode != Opcode::wait && command.opcode != Opcode::signal) {
    return {};
  }
  const auto fields = as<command::Wait>(command);  // a signal has the same
  if (fields.counter >= kCounters) {
    return fmt::format("there is no counter {}: the last is {}", fields.counter, kCounters - 1);
  }
  return check_core(fields.core, job_cores);
}

}  // namespace vnpu
