#pragma once

#include <functional>
#include <numeric>
#include <string>

#include "cmake/testing/catch.hpp"
#include "firmware/driver/access.h"
#include "testbench/harness/host_bench.hpp"
#include "testbench/harness/tests/programs.hpp"

// Two ways for a test to put instruments to work on the real device.

namespace vnpu::testbench {

inline TextSink append_to(std::string& text) {
  return [&text](std::string_view piece) { text += piece; };
}

/// Runs `firmware` on the host once the watchdog is off and the device is up. False if it hangs.
inline bool drive(const std::vector<Instrument*>& instruments,
                  const std::function<void(const vnpu_device*)>& firmware) {
  HostBench bench(load_target("edge16", {}), {});
  bench.attach(instruments);
  return bench.run([&](const vnpu_platform& platform) {
    vnpu_device device{};
    vnpu_probe(&device, &platform);
    vnpu_set_watchdog(&device, 0);
    vnpu_power_up(&device);
    firmware(&device);
  });
}

/// A program that copies its input to its output by way of VTCM, under the real runtime.
struct CopyRun {
  static constexpr std::int64_t kBytes = 2048;

  Target target = load_target("edge16", {});
  Program program = program_of(target, copy_line("r3", "0", kBytes) + copy_line("0", "r4", kBytes),
                               kBytes, kBytes);
  std::vector<Bytes> inputs{Bytes(kBytes)};
  RunOptions options{.timeout_s = 0.01};

  CopyRun() {
    std::iota(inputs[0].begin(), inputs[0].end(), 'A');
    program.memory.peak_vtcm_bytes = kBytes;
  }

  RunResult run(const std::vector<Instrument*>& instruments) {
    options.instruments = instruments;
    return run_program(program, target, inputs, options);
  }
};

}  // namespace vnpu::testbench
