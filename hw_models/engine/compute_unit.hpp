#pragma once

#include <span>
#include <string>

#include "hw_models/datapath/background_arithmetic.hpp"
#include "hw_models/datapath/command_cost.hpp"
#include "hw_models/datapath/pending_writes.hpp"
#include "hw_models/engine/queued_engine.hpp"

// What the matrix unit and the vector units have in common.

namespace vnpu::hw {

/// Runs one command at a time, which reads its operands when it starts and commits its results when
/// it completes. In between, other host threads may do its arithmetic while the simulation goes on.
class ComputeUnit : public QueuedEngine {
 public:
  void trace_state(const Tracer& tracer) const override;

 protected:
  /// The `low` registers of its counters.
  struct CounterRegisters {
    std::uint32_t commands;
    std::uint32_t cycles;
    std::uint32_t operations;
  };

  ComputeUnit(const sc_core::sc_module_name& name, const BlockSetup& given, QueueId queue,
              double clock_hz, CounterRegisters counter_registers);

  /// What is wrong with the command, or an empty string. Called once for each, in every mode.
  virtual std::string admit(const IssuedCommand& command) = 0;
  /// Called once for each command that was admitted, as it starts.
  [[nodiscard]] virtual CommandCost cost(const IssuedCommand& command) const = 0;
  /// May be called on any host thread. `memory` is the job's part of VTCM.
  virtual void compute(const IssuedCommand& command, std::span<const std::uint8_t> memory,
                       PendingWrites& result) = 0;

  void abandon_job() override;
  [[nodiscard]] bool is_working() const {
    return activity() == Activity::busy || activity() == Activity::bank_conflict;
  }

 private:
  void lose_power() override;
  void step() override;
  /// `idle` once the command is complete.
  Activity advance(QueueEntry& entry);
  void begin(const QueueEntry& entry);
  void start_arithmetic(const IssuedCommand& command);
  void commit();
  std::int64_t to_core_cycles(std::int64_t own_cycles);

  PendingWrites result_;
  BackgroundArithmetic::Job* background_;  // null if the host has no other threads
  double core_cycles_per_cycle_;
  double head_start_ = 0;  // core cycles by which the last command ended before a clock edge
  bool halted_ = false;
  std::int64_t commands_ = 0;
  std::int64_t cycles_ = 0;
  std::int64_t operations_ = 0;
};

}  // namespace vnpu::hw
