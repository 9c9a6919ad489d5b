#pragma once

#include <vector>

#include "sc_main/subcommand.hpp"
#include "testbench/platform/platform_report.hpp"

// What the subcommands share that run a user's own driver.
namespace vnpu::cli {

/// `others`, followed by the options that a PlatformWatch reads.
std::vector<Option> with_platform_options(std::vector<Option> others);

/// Prints the summary on standard error, and writes the files of --json and --html. Throws
/// DeviceFailure if the software hung or crashed.
ExitStatus publish_platform(const Arguments& arguments, const testbench::PlatformReport& report);

}  // namespace vnpu::cli
