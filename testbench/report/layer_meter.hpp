#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "hw_models/common/observer.hpp"
#include "spec/program/notes.hpp"

namespace vnpu::testbench {

struct LayerUsage {
  int64_t cycles = 0;
  int64_t ddr_read_bytes = 0;
  int64_t ddr_write_bytes = 0;

  bool operator==(const LayerUsage&) const = default;
};

struct Usage {
  std::vector<LayerUsage> layers;  // one for each of the notes' layers, or one if they name none
  int64_t control_bytes = 0;       // commands, descriptors, job records and page tables
  bool used_stand_in = false;      // timing mode needed a value that it does not have
};

/// Shares out one job's cycles and DDR bytes among its layers. A cycle goes to the layer of the
/// first compute command, in program order, that has not completed, whether or not it has been
/// issued yet. Cycles after the last go to that last one's layer. A byte goes to the layer of the
/// DMA command that moves it.
class LayerMeter : public hw::Observer {
 public:
  /// `notes` must outlive the meter.
  explicit LayerMeter(const ProgramNotes& notes);

  /// Told of each stretch of cycles as it goes to a layer.
  std::function<void(size_t layer, int64_t begin, int64_t end)> on_charge;

  [[nodiscard]] const Usage& usage() const { return usage_; }

  void job_started(int64_t cycle) override;
  void job_finished(const vnpu_completion& record, int64_t cycle) override;
  void command_issued(const hw::IssuedCommand& command, int64_t cycle) override;
  void command_completed(const hw::IssuedCommand& command, int64_t cycle) override;
  void stand_in_used(const hw::IssuedCommand& command) override;
  void memory_accessed(const hw::MemoryAccess& access, int64_t cycle) override;

 private:
  struct ComputeCommand {
    int64_t sequence = 0;
    size_t layer = 0;
    bool completed = false;
  };

  void charge_until(int64_t cycle);

  LayerFinder finder_;
  Usage usage_;
  std::deque<ComputeCommand> pending_;  // by rising sequence; the first has not completed
  size_t charged_layer_ = 0;
  int64_t charged_until_ = 0;
};

}  // namespace vnpu::testbench
