#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "hw_models/common/executor.hpp"
#include "hw_models/sequencer/command_buffer.hpp"
#include "hw_models/vtcm/vtcm.hpp"
#include "spec/commands/codec.hpp"

namespace vnpu::hw {

/// Runs a job's command stream, a command a cycle: executes the scalar commands, stages vector
/// programs, and hands the rest to the engines' queues.
class Sequencer : public Executor {
 public:
  /// How the stream ended, if not by an error.
  struct Ending {
    JobStatus status = JobStatus::done;
    std::int64_t offset = 0;
    std::int64_t live_bytes = 0;
  };

  Sequencer(CoreContext& shared, DeviceBus& bus, const Vtcm& vtcm);

  void connect(QueuedEngine& engine);

  /// Begins to fetch.
  void open(const vnpu_job& job);
  /// Begins to execute, from `state`. `supervisor` wakes when there is an ending.
  void run(std::vector<std::uint64_t> arguments, const vnpu_context& state, Block& supervisor);
  void request_preemption() { preempting_ = true; }
  [[nodiscard]] bool is_preempting() const { return preempting_; }
  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }
  [[nodiscard]] vnpu_context save() const;
  /// Also empties the engines' queues.
  void stop();
  void cancel_preemption() { preempting_ = false; }

  [[nodiscard]] EngineStatus status() const override;

 private:
  void step() override;
  /// These return `busy` if they got somewhere, and otherwise what they wait for.
  Activity decode_next();
  Activity dispatch();
  Activity execute();
  Activity end_after_queues(JobStatus status, std::int64_t live_bytes);

  void route();
  void branch(const command::Branch& fields);
  void load_argument(const command::LoadArgument& fields);
  void load_scalar(const command::LoadScalar& fields);
  void set_register(std::int64_t index, std::int64_t value);
  void halt(Fault fault, std::string detail, std::uint64_t address = 0);

  const Vtcm& vtcm_;
  CommandBuffer buffer_;
  std::array<QueuedEngine*, VNPU_QUEUE_COUNT> engines_{};
  Block* supervisor_ = nullptr;

  vnpu_job job_{};
  std::vector<std::uint64_t> arguments_;
  ScalarRegisters registers_{};
  std::shared_ptr<VectorProgram> staged_;  // shared with queued commands, so copied on change
  bool running_ = false;
  bool preempting_ = false;
  std::optional<Ending> ending_;

  IssuedCommand current_;
  bool decoded_ = false;  // current_ is the command at offset_
  bool announced_ = false;
  std::int64_t offset_ = 0;
  std::int64_t next_offset_ = 0;
  std::int64_t next_sequence_ = 0;
  std::int64_t free_cycle_ = 0;
  /// A backward branch that was taken with nothing changed since, or -1. To take it again is to
  /// loop for ever, which then costs the host nothing.
  std::int64_t idle_branch_ = -1;
  bool spinning_ = false;
};

}  // namespace vnpu::hw
