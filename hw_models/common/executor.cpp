#include "hw_models/common/executor.hpp"

#include <fmt/core.h>

namespace vnpu::hw {

void Executor::set_activity(Activity activity) {
  if (activity != this->activity()) {
    context.usage.set_activity(index_, activity, now());
    context.notify(&Observer::activity_changed, id_, activity);
  }
}

bool Executor::is_met(const IssuedCommand& wait) {
  const auto fields = as<command::Wait>(wait.command);
  awaited_ = {fields.counter, fields.value, fields.core};
  JobCounters& counters = context.core_of_job(fields.core).counters;
  return counters.has_reached(fields.counter, fields.value, context.cycles_to(fields.core), *this);
}

void Executor::raise_counter(const IssuedCommand& signal) {
  const auto fields = as<command::Signal>(signal.command);
  JobCounters& counters = context.core_of_job(fields.core).counters;
  counters.forget_until(now() - context.target.link.latency_cycles);
  counters.raise(fields.counter, fields.value, now() + context.cycles_to(fields.core));
}

void Executor::fail(Fault fault, const IssuedCommand& command, std::string detail,
                    std::uint64_t address) {
  context.raise({.fault = fault,
                 .queue = id_,
                 .offset = command.offset,
                 .address = address,
                 .detail = std::move(detail)});
}

EngineStatus Executor::status_at(std::int64_t offset, std::int64_t entries) const {
  std::string description = description_of(activity());
  if (activity() == Activity::dependency) {
    const std::string owner =
        context.job_cores.count > 1 ? fmt::format(" of core {}", awaited_.core) : "";
    description = fmt::format("waits for counter {}{} to reach {} (it is {})", awaited_.which,
                              owner, awaited_.value, awaited_counter_value());
  }
  if (activity() != Activity::idle) {
    description += fmt::format(", at offset 0x{:x}{}", offset, clocked() ? "" : ", with no clock");
  }
  return {.queue = id_,
          .activity = activity(),
          .entries = entries,
          .offset = offset,
          .description = description};
}

bool QueuedEngine::has_room(Block& waiter) {
  if (std::ssize(entries) < context.target.sequencer.queue_depth) {
    return true;
  }
  waiters_.add(waiter);
  return false;
}

bool QueuedEngine::is_drained(Block& waiter) {
  // Work that is not the job's can only be at the front.
  if (entries.empty() || entries.back().issued.sequence == kNoCommand) {
    return true;
  }
  waiters_.add(waiter);
  return false;
}

void QueuedEngine::push(const IssuedCommand& command,
                        std::shared_ptr<const VectorProgram> program) {
  entries.push_back({command, std::move(program)});
  wake();
}

EngineStatus QueuedEngine::status() const {
  return status_at(entries.empty() ? 0 : entries.front().issued.offset, std::ssize(entries));
}

void QueuedEngine::start(QueueEntry& entry) {
  if (!entry.started && entry.issued.sequence != kNoCommand) {
    context.notify(&Observer::command_started, entry.issued);
  }
  entry.started = true;
}

void QueuedEngine::pop() {
  entries.pop_front();
  waiters_.wake_all();
}

bool QueuedEngine::is_told_to_hang(const QueueEntry& entry) const {
  return context.injector != nullptr && context.injector->hangs(entry.issued);
}

}  // namespace vnpu::hw
