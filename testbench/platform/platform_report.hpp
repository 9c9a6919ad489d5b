#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/analysis/verifier/findings.hpp"
#include "hw_models/common/mode.hpp"
#include "spec/target/loader.hpp"
#include "testbench/checkers/check.hpp"
#include "testbench/platform/platform_end.hpp"
#include "testbench/timeline/timeline.hpp"
#include "testbench/tracing/register_coverage.hpp"

// What a driver did on a platform. docs/reference/driver-reports.md describes its forms.

namespace vnpu::testbench {

struct JobSummary {
  int core = 0;
  std::int64_t begin_cycle = 0;
  std::int64_t cycles = 0;
  std::uint64_t tag = 0;
  std::string status;
};

struct PlatformReport {
  static constexpr std::size_t kMostJobs = 10'000;

  std::string path;  // of the firmware, or whatever else names the run
  std::map<std::string, std::vector<std::string>> options;
  ResolvedTarget target;
  hw::Mode mode = hw::Mode::full;
  PlatformEnd end;
  double host_s = 0;
  std::vector<Finding> findings;                           // a fatal one is the last
  std::optional<std::vector<compiler::Findings>> hazards;  // with --check, for each program
  std::int64_t job_count = 0;
  std::vector<JobSummary> jobs;  // the first kMostJobs
  Coverage coverage;
  std::optional<Timeline> timeline;

  /// The finding that ended the run, or null.
  [[nodiscard]] const Finding* fatal() const;
  [[nodiscard]] bool has_hazards() const;
  [[nodiscard]] bool passed() const;
};

/// "done", "faulted", "preempted", or without a record "abandoned".
const char* job_status_name(const vnpu_completion* record);

/// The hazards and a line on the coverage. The findings have been logged as they came.
std::string to_text(const PlatformReport& report);
std::string to_json(const PlatformReport& report);
std::string to_html(const PlatformReport& report);

}  // namespace vnpu::testbench
