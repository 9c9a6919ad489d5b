#include "sc_main/batch_options.hpp"

#include <sched.h>

#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"

namespace vnpu::cli {
namespace {

constexpr Option kResultsOption{
    .names = "--output-dir",
    .value = "DIR",
    .help = "for the results, and for resuming (default: the file's name with .results)"};

constexpr Option kJobsOption{.names = "-j,--jobs",
                             .value = "N",
                             .help = "cases to run at once (default: one for each processor)"};

constexpr Option kCaseTimeoutOption{.names = "--case-timeout",
                                    .value = "TIME",
                                    .help = "a case that takes longer on the host fails",
                                    .default_value = "3600s"};

constexpr int64_t kMostJobs = 1024;

/// A container or a batch system may allow fewer than the machine has.
int64_t allowed_processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

}  // namespace

std::vector<Option> with_batch_options(std::vector<Option> others) {
  others.insert(others.end(), {kResultsOption, kJobsOption, kCaseTimeoutOption, kPlanOption});
  return others;
}

testbench::BatchOptions batch_options(const Arguments& arguments, const std::string& name) {
  const double timeout_s = with_context(kCaseTimeoutOption.names, [&] {
    return parse_duration(arguments.value(kCaseTimeoutOption));
  });
  if (timeout_s <= 0) {
    throw InputError("--case-timeout must be above 0");
  }
  return {.output_folder =
              arguments.has(kResultsOption) ? arguments.value(kResultsOption) : name + ".results",
          .jobs = static_cast<size_t>(arguments.has(kJobsOption)
                                          ? arguments.integer(kJobsOption, 1, kMostJobs)
                                          : allowed_processors()),
          .timeout_s = timeout_s};
}

}  // namespace vnpu::cli
