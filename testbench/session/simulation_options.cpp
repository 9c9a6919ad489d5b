#include "testbench/session/simulation_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "spec/support/error.hpp"
#include "spec/support/quantity.hpp"
#include "testbench/report/figures.hpp"
#include "testbench/session/compiler_options.hpp"
#include "testbench/session/option_values.hpp"

namespace vnpu::testbench {
namespace {

constexpr double kLongestTimeoutSeconds = 86400;

hw::Mode mode_of(const SessionOptions& given) {
  const std::string name =
      require_choice("--mode", given.mode.value_or("full"), "full|timing|functional");
  for (const hw::Mode mode : {hw::Mode::timing, hw::Mode::functional}) {
    if (name == name_of(mode)) {
      return mode;
    }
  }
  return hw::Mode::full;
}

}  // namespace

ResolvedTarget target_of(const SessionOptions& given) {
  return resolve_target(given.target.value_or(kDefaultTarget), given.set);
}

Target share_of_one_job(Target target, const SessionOptions& given) {
  target.cores = std::max<int64_t>(target.cores / simulation_options(given).side_by_side, 1);
  return target;
}

RunOptions simulation_options(const SessionOptions& given) {
  RunOptions options{.mode = mode_of(given),
                     .iommu = given.iommu,
                     .check_protocol = given.check_protocol,
                     .factories = given.factories,
                     .cpu = {.data_cache = given.data_cache, .store_buffer = given.store_buffer}};
  options.threads = threads_of(given);
  if (given.max_commands) {
    options.max_commands = require_within("--max-commands", *given.max_commands, 1, INT64_MAX);
  }
  if (given.timeout) {
    options.timeout_s = given.timeout->count();
    const bool is_in_range = options.timeout_s > 0 && options.timeout_s <= kLongestTimeoutSeconds;
    if (!is_in_range) {
      throw InputError(fmt::format("--timeout must be above 0 and at most {}, not {} s",
                                   format_duration(kLongestTimeoutSeconds), options.timeout_s));
    }
  }
  if (given.side_by_side) {
    options.side_by_side =
        static_cast<int>(require_within("--side-by-side", *given.side_by_side, 1, kMostCores));
  }
  if (given.garbage) {
    options.garbage_seed = require_within("--garbage", *given.garbage, 0, INT64_MAX);
  }
  if (given.jitter) {
    options.jitter_seed = require_within("--jitter", *given.jitter, 0, INT64_MAX);
  }
  return options;
}

int64_t seed_of(const SessionOptions& given) {
  return require_within("--seed", given.seed.value_or(0), 0, INT64_MAX);
}

}  // namespace vnpu::testbench
