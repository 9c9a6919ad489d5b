#pragma once

#include <deque>
#include <memory>
#include <string>

#include "hw_models/common/context.hpp"

namespace vnpu::hw {

/// What executes commands: the sequencer, or an engine behind its queue.
class Executor : public Block {
 public:
  /// What the last stall was for: a counter and its value, or the index of a full queue.
  struct Awaited {
    std::int64_t which = 0;
    std::int64_t value = 0;
    std::int64_t core = 0;  // of the job, that has the counter
  };

  Executor(CoreContext& shared, QueueId id)
      : Block(shared.scheduler),
        context(shared),
        id_{id.engine, id.unit, shared.number},
        index_(id.index()) {}

  [[nodiscard]] QueueId id() const { return id_; }
  [[nodiscard]] Activity activity() const { return context.usage.activity(index_); }
  void set_activity(Activity activity);
  [[nodiscard]] Awaited awaited() const { return awaited_; }
  /// While it waits for a counter.
  [[nodiscard]] std::int64_t awaited_counter_value() const {
    return context.core_of_job(awaited_.core).counters.values[awaited_.which];
  }

  /// Without its cycle counts.
  [[nodiscard]] virtual EngineStatus status() const = 0;

 protected:
  /// Whether a wait command is met. If not, this block wakes when it may be.
  bool is_met(const IssuedCommand& wait);
  void raise_counter(const IssuedCommand& signal);
  void await_queue(QueueId queue) { awaited_ = {queue.index(), 0}; }

  void fail(Fault fault, const IssuedCommand& command, std::string detail,
            std::uint64_t address = 0);
  [[nodiscard]] EngineStatus status_at(std::int64_t offset, std::int64_t entries) const;

  CoreContext& context;

 private:
  QueueId id_;
  int index_;
  Awaited awaited_;
};

struct QueueEntry {
  IssuedCommand issued;
  std::shared_ptr<const VectorProgram> program;  // keeps issued.vector_program alive
  bool started = false;
  std::int64_t chunks = 0;  // of a DMA command, in flight
};

/// An engine that takes commands in order from a queue of finite depth.
class QueuedEngine : public Executor {
 public:
  using Executor::Executor;

  /// If not, `waiter` wakes when a command leaves the queue.
  bool has_room(Block& waiter);
  bool is_drained(Block& waiter);
  void push(const IssuedCommand& command, std::shared_ptr<const VectorProgram> program = {});

  /// Drops the job's commands, and whatever state they left.
  virtual void abandon_job() = 0;
  virtual void reset() { abandon_job(); }

  [[nodiscard]] EngineStatus status() const override;

 protected:
  /// Reports the start of a command, once.
  void start(QueueEntry& entry);
  void pop();
  [[nodiscard]] bool is_told_to_hang(const QueueEntry& entry) const;

  std::deque<QueueEntry> entries;

 private:
  Waiters waiters_;
};

}  // namespace vnpu::hw
