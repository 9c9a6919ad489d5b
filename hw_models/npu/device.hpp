#pragma once

#include <deque>
#include <vector>

#include "hw_models/datapath/workers.hpp"
#include "hw_models/dma/dma_channel.hpp"
#include "hw_models/iommu/iommu.hpp"
#include "hw_models/link/link_port.hpp"
#include "hw_models/matrix/matrix_unit.hpp"
#include "hw_models/perf/performance_counters.hpp"
#include "hw_models/sequencer/job_ring.hpp"
#include "hw_models/system_control/system_control.hpp"
#include "hw_models/vector/vector_unit.hpp"

namespace vnpu::hw {

/// The queue register block.
class QueueRegisters : public Peripheral {
 public:
  explicit QueueRegisters(const std::vector<Executor*>& executors) : executors_(executors) {}

  [[nodiscard]] std::uint32_t live_bits(const RegisterInfo& info) const override;

 private:
  const std::vector<Executor*>& executors_;
};

/// The blocks of one core, wired together, and the decoding of their registers.
class NpuDevice {
 public:
  /// `cores` has those before this one, to which it may be lent.
  NpuDevice(CoreContext& context, DeviceBus& memory, Workers& workers,
            std::deque<NpuDevice>& cores);

  /// Fills in the outcome and, for a read, the value. Nothing changes.
  void decode(RegisterAccess& access) const;
  /// Makes a decoded write take effect, if its outcome lets it.
  void write(const RegisterAccess& access);

  [[nodiscard]] std::vector<EngineStatus> engines() const;
  [[nodiscard]] Vtcm& vtcm() { return vtcm_; }
  [[nodiscard]] InterruptController& interrupts() { return interrupts_; }
  [[nodiscard]] SystemControl& system() { return system_; }

 private:
  void reset_core(ResetCause cause);
  void set_clocks(std::uint32_t clock_status);
  /// Null for a DMA channel that the target lacks.
  Peripheral* find_peripheral(const RegisterInfo& info);
  [[nodiscard]] Peripheral* peripheral_of(const RegisterInfo& info) const {
    return peripherals_[info.offset / kRegisterBytes];
  }
  [[nodiscard]] AccessOutcome outcome_of(const RegisterAccess& access) const;
  [[nodiscard]] AccessOutcome write_outcome(const RegisterInfo& info, std::uint32_t value) const;

  CoreContext& context_;
  Vtcm vtcm_;
  LinkPort link_;
  Iommu iommu_;
  InterruptController interrupts_;
  PerformanceCounters performance_;
  MatrixUnit matrix_;
  std::deque<VectorUnit> vectors_;
  std::deque<DmaChannel> channels_;
  Sequencer sequencer_;
  JobRing jobs_;
  SystemControl system_;
  std::vector<Executor*> executors_;
  QueueRegisters queue_registers_;
  std::vector<Peripheral*> peripherals_;  // by register offset
};

}  // namespace vnpu::hw
