#pragma once

#include <functional>
#include <string>
#include <vector>

#include "hw_models/npu/options.hpp"
#include "testbench/harness/harness.hpp"
#include "testbench/platform/platform_report.hpp"
#include "testbench/session/instrumentation.hpp"
#include "testbench/session/options.hpp"

// Everything that watches a user's driver, whichever CPU runs it: the checkers, the hazard
// detector, traces, injected faults, the debugger, coverage and the timeline.

namespace vnpu::testbench {

class PlatformWatch {
 public:
  /// Builds a platform with an NpuProbe on the instruments, runs it, and calls NpuProbe::finish. A
  /// debugger that goes back in time has it called again, for a platform as new.
  using Simulate = std::function<PlatformEnd(const std::vector<Instrument*>&)>;

  /// Throws InputError for an option that is wrong.
  explicit PlatformWatch(const SessionOptions& given);

  [[nodiscard]] const Target& target() const { return target_.target; }
  [[nodiscard]] hw::NpuOptions npu_options() const;
  /// The platform must enforce its `timeout_s` and `max_commands`.
  [[nodiscard]] const RunOptions& limits() const { return limits_; }
  [[nodiscard]] Instrumentation& instrumentation() { return instrumentation_; }

  /// Also writes the traces, however the run ends. `path` names it in the report.
  PlatformReport run(const std::string& path, const Simulate& simulate);

 private:
  SessionOptions given_;
  Instrumentation instrumentation_;
  ResolvedTarget target_;
  RunOptions limits_;
};

}  // namespace vnpu::testbench
