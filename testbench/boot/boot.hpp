#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hw_models/common/observer.hpp"
#include "hw_models/cpu/cpu_options.hpp"
#include "hw_models/npu/options.hpp"
#include "spec/target/target.hpp"
#include "testbench/boot/elf_image.hpp"
#include "testbench/platform/platform_end.hpp"
#include "testbench/probe/probe.hpp"

// Runs RV32 firmware on the whole SoC. Free of SystemC.

namespace vnpu::testbench {

class FirmwareHost;
class GdbStub;

struct MemoryLoad {
  std::string name;  // for messages
  uint64_t address = 0;
  std::vector<uint8_t> bytes;
};

struct MemoryRange {
  uint64_t address = 0;
  uint64_t bytes = 0;
};

struct BootOptions {
  hw::NpuOptions npu;
  hw::CpuOptions cpu;
  std::vector<hw::Observer*> observers;
  std::vector<Instrument*> instruments;
  std::vector<MemoryLoad> loads;   // after the firmware, and only at the first boot
  std::vector<MemoryRange> dumps;  // taken however the run ends
  FirmwareHost* host = nullptr;    // without one the firmware has no console
  /// Also among the instruments. It takes control before the first instruction, and lifts
  /// `max_cpu_cycles`.
  GdbStub* gdb = nullptr;

  // Past any of these the run counts as hung.
  double timeout_s = 3600;                 // of simulated time (--timeout)
  int64_t max_cpu_cycles = 2'000'000'000;  // spent awake (--max-cpu-cycles)
  int64_t max_commands = 250'000'000;      // and memory transactions, of the NPU (--max-commands)
};

struct BootResult {
  using Outcome = PlatformEnd::Outcome;

  Outcome outcome = Outcome::stopped;
  int32_t exit_code = 0;
  std::string failure;
  std::vector<std::vector<uint8_t>> dumps;
  int64_t instructions = 0;
  double simulated_s = 0;
  double host_s = 0;
};

/// Throws InputError if a segment, a load or a dump is not in DDR. Each call has a simulation of
/// its own; calls may not overlap.
BootResult boot(const ElfImage& elf, const Target& target, const BootOptions& options = {});

}  // namespace vnpu::testbench
