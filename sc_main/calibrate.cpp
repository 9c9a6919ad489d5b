#include <fmt/core.h>

#include <filesystem>

#include "sc_main/options.hpp"
#include "sc_main/output.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "testbench/estimates/calibration.hpp"

namespace vnpu::cli {
namespace {

constexpr Option kTablesOutputOption{.names = "-o,--output",
                                     .value = "FILE.csv",
                                     .help = "the file to write, in place of standard output",
                                     .is_output_file = true};

constexpr Option kShippedOption{.names = "--shipped",
                                .value = "DIR",
                                .help = "write NAME.csv there for every shipped target instead"};

void calibrate_shipped(const std::filesystem::path& folder) {
  make_directories(folder);
  for (const std::string& name : shipped_target_names()) {
    write_file(folder / (name + ".csv"), to_csv(testbench::measure_cost_tables(load_target(name))));
  }
}

ExitStatus execute_calibrate(const Arguments& arguments) {
  if (arguments.has(kShippedOption)) {
    for (const Option& option : {kTargetOption, kSetOption, kTablesOutputOption}) {
      if (arguments.has(option)) {
        throw InputError(fmt::format("--shipped cannot be combined with {}", option.names));
      }
    }
    calibrate_shipped(arguments.value(kShippedOption));
    return ExitStatus::success;
  }
  const std::string csv = to_csv(testbench::measure_cost_tables(
      load_target(arguments.value(kTargetOption), arguments.values(kSetOption))));
  if (arguments.has(kTablesOutputOption)) {
    write_file(arguments.value(kTablesOutputOption), csv);
  } else {
    publish(arguments, csv, "");
  }
  return ExitStatus::success;
}

}  // namespace

Subcommand calibrate_subcommand() {
  return {"calibrate",
          "Measure a target's cost tables for the estimator",
          {kTargetOption, kSetOption, kTablesOutputOption, kShippedOption},
          execute_calibrate};
}

}  // namespace vnpu::cli
