#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "hw_models/common/fault_injector.hpp"
#include "hw_models/common/observer.hpp"
#include "hw_models/cpu/cpu_options.hpp"
#include "hw_models/npu/options.hpp"
#include "spec/program/program.hpp"
#include "spec/target/target.hpp"
#include "testbench/harness/device_failure.hpp"
#include "testbench/probe/probe.hpp"

// Runs a program on the simulated SoC, through the firmware's driver. Free of SystemC.

namespace vnpu::testbench {

using Bytes = std::vector<std::uint8_t>;

struct RunOptions {
  hw::Mode mode = hw::Mode::full;
  std::optional<std::uint64_t> jitter_seed;
  int threads = 1;  // of the host, for the arithmetic
  std::vector<hw::Observer*> observers;
  hw::FaultInjector* fault_injector = nullptr;
  /// Checkers, traces, seeded faults, a debugger. If one stops the run, RunStopped is thrown.
  std::vector<Instrument*> instruments;
  /// Gives the job an address space of its own, so that a stray access faults. Page walks then
  /// cost cycles, which the estimator leaves out.
  bool iommu = false;
  /// A job that issues more commands, or is certain to, counts as hung (--max-commands).
  std::int64_t max_commands = 250'000'000;
  /// The driver's timeout, in simulated time (--timeout). A deadlock reaches it at no host cost.
  double timeout_s = 3600;
  /// So many jobs run the program at once, each on cores of its own. Observers see the first.
  int side_by_side = 1;
  bool check_protocol = false;
  const hw::BlockFactories* factories = nullptr;
  hw::CpuOptions cpu{};
  std::optional<std::uint64_t> garbage_seed{};
};

struct EngineCounters {
  hw::QueueId queue;
  std::array<std::int64_t, kActivityCount> cycles{};  // by Activity; they add up to the job's
};

struct CoreCounters {
  std::int64_t commands = 0;
  std::int64_t read_bytes = 0;  // of device memory
  std::int64_t write_bytes = 0;
  std::int64_t sent_bytes = 0;  // to other cores; a multicast counts once
  std::int64_t received_bytes = 0;
};

/// The performance counters of the job's cores, as the driver read them.
struct Counters {
  std::int64_t commands = 0;
  std::int64_t read_bytes = 0;          // of device memory, for any purpose
  std::int64_t write_bytes = 0;         // likewise
  std::vector<EngineCounters> engines;  // of each core: sequencer, matrix, vector, DMA
  std::vector<CoreCounters> cores;
};

struct RunResult {
  std::vector<Bytes> outputs;  // in the program's order; none in timing mode
  std::int64_t cycles = 0;     // of the core, from the doorbell to the completion interrupt
  Counters counters;
  double host_seconds = 0;            // from elaboration to the outputs read back
  std::vector<RunResult> neighbours;  // the jobs that ran beside it
};

/// `inputs` are dense and in the program's order; timing mode ignores them. Throws InputError if
/// they do not fit the program or the driver refuses it, and DeviceFailure. Each call has a
/// simulation of its own; calls from several threads take turns.
RunResult run_program(const Program& program, const Target& target, std::span<const Bytes> inputs,
                      const RunOptions& options = {});

}  // namespace vnpu::testbench
