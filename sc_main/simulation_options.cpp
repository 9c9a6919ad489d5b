#include "sc_main/simulation_options.hpp"

#include <fmt/core.h>

#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "testbench/report/figures.hpp"

namespace vnpu::cli {
namespace {

constexpr double kLongestTimeoutSeconds = 86400;

hw::Mode mode_of(const Arguments& arguments) {
  for (const hw::Mode mode : {hw::Mode::timing, hw::Mode::functional}) {
    if (arguments.value(kModeOption) == testbench::name_of(mode)) {
      return mode;
    }
  }
  return hw::Mode::full;
}

}  // namespace

testbench::RunOptions simulation_options(const Arguments& arguments) {
  testbench::RunOptions options{.mode = mode_of(arguments)};
  if (arguments.has(kThreadsOption)) {
    options.threads = static_cast<int>(arguments.integer(kThreadsOption, 1, INT32_MAX));
  }
  if (arguments.has(kMaxCommandsOption)) {
    options.max_commands = arguments.integer(kMaxCommandsOption, 1, INT64_MAX);
  }
  if (arguments.has(kTimeoutOption)) {
    const std::string text = arguments.value(kTimeoutOption);
    options.timeout_s = with_context(kTimeoutOption.names, [&] { return parse_duration(text); });
    if (options.timeout_s <= 0 || options.timeout_s > kLongestTimeoutSeconds) {
      throw InputError(fmt::format("--timeout must be above 0 and at most {}, not {}",
                                   format_duration(kLongestTimeoutSeconds), text));
    }
  }
  return options;
}

}  // namespace vnpu::cli
