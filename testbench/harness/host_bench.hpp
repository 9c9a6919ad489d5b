#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hw_models/soc/soc.hpp"
#include "testbench/harness/host_cpu.hpp"
#include "testbench/harness/simulation_context.hpp"
#include "testbench/probe/npu_probe.hpp"

// The platform on which the harness simulates.
namespace vnpu::testbench {

/// The SoC under firmware that was compiled for the host, in a simulation of its own.
class HostBench {
 public:
  HostBench(const Target& target, const hw::NpuOptions& options, hw::CpuOptions cpu = {});

  [[nodiscard]] hw::Soc& soc() { return soc_; }

  /// A part of DDR for the firmware, `offset` bytes from its start.
  [[nodiscard]] vnpu_region ddr(std::int64_t offset, std::int64_t bytes) const;

  /// The firmware's view of a part of DDR: a copy if there is a cache, which a store buffer
  /// implies.
  vnpu_region through_cache(vnpu_region memory) { return cache_ ? cache_->map(memory) : memory; }

  /// At most once, before run. They must outlive it.
  void attach(const std::vector<Instrument*>& instruments);
  /// Whether one of them ended the run.
  [[nodiscard]] bool was_stopped() const { return was_stopped_; }

  /// Simulates, once, until the firmware returns or throws. False if it never got so far, because
  /// something called sc_pause or no event was left.
  bool run(HostCpu::Firmware firmware);

 private:
  SimulationContext context_;
  HostCpu::Firmware firmware_;
  std::optional<HostCache> cache_;
  hw::Soc soc_;
  HostCpu cpu_;
  std::optional<NpuProbe> probe_;
  bool was_stopped_ = false;
};

}  // namespace vnpu::testbench
