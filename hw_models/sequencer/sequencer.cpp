#include "hw_models/sequencer/sequencer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "hw_models/link/link_port.hpp"
#include "spec/commands/scalar.hpp"
#include "spec/commands/send.hpp"
#include "spec/data_type.hpp"

namespace vnpu::hw {
namespace {

static_assert(std::size(vnpu_context{}.registers) == kScalarRegisters);
static_assert(std::size(vnpu_context{}.counters) == kCounters);

QueueId queue_for(const Command& command) {
  switch (command.opcode) {
    case Opcode::wait:
    case Opcode::signal: {
      const auto fields = as<command::Wait>(command);
      return {fields.engine, static_cast<int>(fields.unit)};
    }
    case Opcode::dma_copy:
    case Opcode::dma_send:
    case Opcode::dma_fill:
    case Opcode::dma_chain:
      return {Engine::dma, static_cast<int>(as<command::DmaChain>(command).channel)};
    case Opcode::matrix_multiply:
      return {Engine::matrix, 0};
    case Opcode::vector_run:
      return {Engine::vector, static_cast<int>(as<command::VectorRun>(command).unit)};
    default:
      return {};
  }
}

std::int64_t units_of(Engine engine, const Target& target) {
  if (engine == Engine::vector) {
    return target.vector.units;
  }
  return engine == Engine::dma ? target.dma.channels : 1;
}

}  // namespace

Sequencer::Sequencer(CoreContext& shared, DeviceBus& bus, const Vtcm& vtcm)
    : Executor(shared, {}), vtcm_(vtcm), buffer_(shared, bus) {}

void Sequencer::connect(QueuedEngine& engine) { engines_.at(engine.id().index()) = &engine; }

void Sequencer::open(const vnpu_job& job) {
  job_ = job;
  buffer_.open(job.commands, job.command_bytes);
  if ((job.flags & VNPU_JOB_FLAG_RESUME) == 0) {
    buffer_.look_ahead_from(0);
  }
}

void Sequencer::run(std::vector<std::uint64_t> arguments, const vnpu_context& state,
                    Block& supervisor) {
  arguments_ = std::move(arguments);
  std::ranges::copy(state.registers, registers_.begin());
  registers_[0] = 0;
  std::ranges::copy(state.counters, context.counters.values.begin());
  context.counters.forget_until(kNever);
  offset_ = static_cast<std::int64_t>(state.position);
  supervisor_ = &supervisor;
  staged_ = std::make_shared<VectorProgram>();
  next_sequence_ = 0;
  running_ = true;
  wake();
}

vnpu_context Sequencer::save() const {
  vnpu_context state{.position = static_cast<std::uint64_t>(offset_)};
  std::ranges::copy(registers_, state.registers);
  std::ranges::copy(context.counters.values, state.counters);
  return state;
}

void Sequencer::stop() {
  running_ = decoded_ = spinning_ = false;
  ending_.reset();
  idle_branch_ = -1;
  offset_ = 0;
  buffer_.open(0, 0);
  context.link->clear();
  for (QueuedEngine* engine : engines_) {
    if (engine != nullptr) {
      engine->abandon_job();
    }
  }
}

EngineStatus Sequencer::status() const {
  EngineStatus status = status_at(offset_, decoded_ ? 1 : 0);
  if (spinning_) {
    status.description = fmt::format("is in an endless loop, at offset 0x{:x}", offset_);
  } else if (status.activity == Activity::queue_full) {
    status.description = fmt::format("waits for room in the queue of {}, at offset 0x{:x}",
                                     current_.queue.name(), offset_);
  }
  return status;
}

void Sequencer::step() {
  if (!running_ || spinning_ || !reached(free_cycle_)) {
    return;
  }
  Activity doing = decoded_ ? Activity::busy : decode_next();
  if (doing == Activity::busy && running_) {
    doing = current_.queue.engine == Engine::sequencer ? execute() : dispatch();
  }
  set_activity(doing);
  if (doing == Activity::busy) {
    offset_ = next_offset_;
    decoded_ = false;
    free_cycle_ = now() + 1;
    wake_at(free_cycle_);
  }
}

Activity Sequencer::decode_next() {
  current_.offset = offset_;
  const auto fetched = buffer_.command_at(offset_, *this);
  if (!fetched) {
    return Activity::fetch;
  }
  if (fetched->failure != nullptr) {
    const DeviceError error = fetched->failure->error();
    halt(error.fault, error.detail, error.address);
    return Activity::busy;
  }
  Decoded decoded = decode(fetched->bytes);
  if (decoded.error.empty()) {
    decoded.error = resolve(decoded.command, registers_);
  }
  if (!decoded.error.empty()) {
    const auto left = std::ssize(fetched->bytes);
    const bool cut_short = left < kCommandHeaderBytes || left < decoded.bytes;
    halt(cut_short ? Fault::stream_overrun : Fault::bad_command, std::move(decoded.error));
    return Activity::busy;
  }
  current_.sequence = next_sequence_++;
  current_.command = decoded.command;
  current_.vector_program = nullptr;
  next_offset_ = offset_ + decoded.bytes;
  decoded_ = true;
  announced_ = false;
  route();
  return Activity::busy;
}

void Sequencer::route() {
  const Command& command = current_.command;
  QueueId& queue = current_.queue = queue_for(command);
  queue.core = context.number;
  if (const std::int64_t units = units_of(queue.engine, context.target); queue.unit >= units) {
    halt(Fault::bad_command,
         fmt::format("{}: there is no {} unit {}: this core has {}", info_of(command.opcode).name,
                     name_of(queue.engine), queue.unit, units));
  } else if (queue.engine != Engine::sequencer && !engines_[queue.index()]->clocked()) {
    halt(Fault::engine_off, fmt::format("{}: {} has no power or no clock",
                                        info_of(command.opcode).name, queue.name()));
  } else if (std::string problem = check_cores(command, context.job_cores.count);
             !problem.empty()) {
    halt(Fault::bad_command, std::move(problem));
  }
}

Activity Sequencer::dispatch() {
  QueuedEngine& engine = *engines_[current_.queue.index()];
  if (!engine.has_room(*this)) {
    await_queue(current_.queue);
    return Activity::queue_full;
  }
  const bool has_program = current_.command.opcode == Opcode::vector_run;
  current_.vector_program = has_program ? staged_.get() : nullptr;
  context.usage.count_command();
  context.notify(&Observer::command_issued, current_);
  engine.push(current_, has_program ? staged_ : nullptr);
  idle_branch_ = -1;
  return Activity::busy;
}

Activity Sequencer::execute() {
  if (!std::exchange(announced_, true)) {
    context.usage.count_command();
    context.notify(&Observer::command_issued, current_);
    context.notify(&Observer::command_started, current_);
  }
  const Command& command = current_.command;
  if (command.opcode != Opcode::scalar && command.opcode != Opcode::branch) {
    idle_branch_ = -1;
  }
  Activity doing = Activity::busy;
  switch (command.opcode) {
    case Opcode::end:
      doing = end_after_queues(JobStatus::done, 0);
      break;
    case Opcode::preemption_point:
      if (preempting_ && job_.context != 0) {
        doing = end_after_queues(JobStatus::preempted,
                                 as<command::PreemptionPoint>(command).live_bytes);
      }
      break;
    case Opcode::scalar: {
      const auto fields = as<command::Scalar>(command);
      set_register(fields.result, evaluate(fields.operation, fields.a, fields.b));
      break;
    }
    case Opcode::branch:
      branch(as<command::Branch>(command));
      break;
    case Opcode::load_argument:
      load_argument(as<command::LoadArgument>(command));
      break;
    case Opcode::load_core:
      set_register(as<command::LoadCore>(command).result, context.number_in_job());
      break;
    case Opcode::load_scalar:
      load_scalar(as<command::LoadScalar>(command));
      break;
    case Opcode::wait:
      doing = is_met(current_) ? Activity::busy : Activity::dependency;
      break;
    case Opcode::signal:
      raise_counter(current_);
      break;
    default:
      if (staged_.use_count() > 1) {
        staged_ = std::make_shared<VectorProgram>(*staged_);
      }
      if (std::string problem = staged_->stage(command); !problem.empty()) {
        halt(Fault::bad_command, std::move(problem));
      }
  }
  if (doing == Activity::busy && (running_ || ending_)) {
    context.notify(&Observer::command_completed, current_);
  }
  return doing;
}

Activity Sequencer::end_after_queues(JobStatus status, std::int64_t live_bytes) {
  for (QueuedEngine* engine : engines_) {
    if (engine != nullptr && !engine->is_drained(*this)) {
      return Activity::drain;
    }
  }
  if (live_bytes > context.job_space.vtcm_bytes) {
    halt(Fault::vtcm_range,
         fmt::format("preemption_point: {} bytes are live, but the job has {} of VTCM", live_bytes,
                     context.job_space.vtcm_bytes),
         live_bytes);
    return Activity::busy;
  }
  ending_ = {status, offset_, live_bytes};
  running_ = false;
  supervisor_->wake();
  return Activity::busy;
}

void Sequencer::branch(const command::Branch& fields) {
  if (!holds(fields.condition, fields.a, fields.b)) {
    return;
  }
  const std::int64_t target = offset_ + fields.distance;
  if (target < 0 || target >= job_.command_bytes || target % kCommandAlignment != 0) {
    halt(target % kCommandAlignment != 0 ? Fault::alignment : Fault::stream_overrun,
         fmt::format("branch: offset {} is not a multiple of {} within the stream's {} bytes",
                     target, kCommandAlignment, job_.command_bytes));
    return;
  }
  next_offset_ = target;
  if (fields.distance <= 0) {
    spinning_ = std::exchange(idle_branch_, offset_) == offset_;
  }
}

void Sequencer::load_argument(const command::LoadArgument& fields) {
  if (fields.index >= std::ssize(arguments_)) {
    halt(Fault::bad_command, fmt::format("load.argument: there is no argument {}: the job has {}",
                                         fields.index, arguments_.size()));
    return;
  }
  set_register(fields.result, static_cast<std::int64_t>(arguments_[fields.index]));
}

void Sequencer::load_scalar(const command::LoadScalar& fields) {
  const std::int64_t bytes = size_of(fields.type);
  const bool misaligned = fields.address % bytes != 0;
  if (misaligned || fields.address + bytes > context.job_space.vtcm_bytes) {
    halt(misaligned ? Fault::alignment : Fault::vtcm_range,
         fmt::format("load.scalar: address {} is not a multiple of {} within the job's {} bytes "
                     "of VTCM",
                     fields.address, bytes, context.job_space.vtcm_bytes),
         fields.address);
    return;
  }
  std::int64_t value = 0;
  if (context.moves_data()) {
    std::memcpy(&value, &vtcm_.bytes_of(context.job_space)[fields.address], bytes);
  } else {
    for (Observer* observer : context.observers) {
      observer->stand_in_used(current_);
    }
  }
  if (is_signed_integer(fields.type)) {
    const std::int64_t spare_bits = 64 - 8 * bytes;
    value = (value << spare_bits) >> spare_bits;
  }
  set_register(fields.result, value);
}

void Sequencer::set_register(std::int64_t index, std::int64_t value) {
  if (index != 0 && registers_[index] != value) {
    registers_[index] = value;
    idle_branch_ = -1;
  }
}

void Sequencer::halt(Fault fault, std::string detail, std::uint64_t address) {
  running_ = false;
  fail(fault, current_, std::move(detail), address);
}

}  // namespace vnpu::hw
