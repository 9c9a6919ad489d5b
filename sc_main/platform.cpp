#include "sc_main/platform.hpp"

#include <cstdio>

#include "sc_main/options.hpp"
#include "sc_main/output.hpp"
#include "sc_main/session_options.hpp"
#include "sc_main/terminal.hpp"
#include "spec/support/files.hpp"

namespace vnpu::cli {
namespace {

constexpr Option kCheckJobsOption{.names = "--check", .help = "look for hazards in each job"};

constexpr Option kJitterDeviceOption{
    .names = "--jitter",
    .value = "SEED",
    .help = "perturb the latencies; a correct driver gives the same results"};

}  // namespace

std::vector<Option> with_platform_options(std::vector<Option> others) {
  others.insert(others.end(),
                {kTargetOption, kSetOption, kModeOption, kTimeoutOption, kMaxCommandsOption,
                 kCheckJobsOption, kJitterDeviceOption, kJsonOption, kHtmlOption, kTraceOption});
  return with_instrument_options(others);
}

ExitStatus publish_platform(const Arguments& arguments, const testbench::PlatformReport& report) {
  publish(arguments, "", arguments.has(kJsonOption) ? to_json(report) : "");
  if (arguments.has(kHtmlOption)) {
    write_file(arguments.value(kHtmlOption), to_html(report));
  }
  print_lines(stderr, to_text(report));
  if (report.end.outcome == testbench::PlatformEnd::Outcome::failed) {
    throw DeviceFailure(report.end.failure);
  }
  if (report.fatal() != nullptr && info_of(report.fatal()->check).is_hang) {
    return ExitStatus::device_fault;
  }
  return report.passed() ? ExitStatus::success : ExitStatus::check_failed;
}

}  // namespace vnpu::cli
