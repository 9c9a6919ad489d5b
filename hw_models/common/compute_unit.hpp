#pragma once

#include <span>
#include <string>

#include "hw_models/common/executor.hpp"
#include "hw_models/datapath/command_cost.hpp"
#include "hw_models/datapath/pending_writes.hpp"
#include "hw_models/vtcm/vtcm.hpp"

namespace vnpu::hw {

/// The matrix unit or a vector unit: one command at a time, which reads its operands when it
/// starts and commits its results when it completes. In between, other host threads may do its
/// arithmetic while the simulation goes on.
class ComputeUnit : public QueuedEngine {
 public:
  ComputeUnit(CoreContext& shared, QueueId id, Vtcm& vtcm, Workers& workers, double clock_hz);

  void abandon_job() override;

 protected:
  /// Before what `compute` uses is destroyed.
  void wait_for_arithmetic() { reader_.arithmetic.wait(); }

 private:
  /// What is wrong with the command, or an empty string. Called once for each, in every mode.
  virtual std::string admit(const IssuedCommand& command) = 0;
  [[nodiscard]] virtual CommandCost cost(const IssuedCommand& command) const = 0;
  /// May be called on any thread.
  virtual void compute(const IssuedCommand& command, std::span<const std::uint8_t> vtcm,
                       PendingWrites& result) = 0;

  void step() override;
  /// `idle` once the command is complete.
  Activity advance(QueueEntry& entry);
  void begin(const QueueEntry& entry);
  void start_arithmetic(const IssuedCommand& command);
  void commit();
  std::int64_t to_core_cycles(std::int64_t own_cycles);

  Vtcm& vtcm_;
  Vtcm::Port port_;
  PendingWrites result_;
  Vtcm::Reader reader_;
  bool has_helpers_;
  double core_cycles_per_cycle_;
  double head_start_ = 0;  // core cycles by which the last command ended before a clock edge
  bool halted_ = false;
};

}  // namespace vnpu::hw
