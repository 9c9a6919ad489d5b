#pragma once

#include "sc_main/subcommand.hpp"
#include "testbench/harness/harness.hpp"

// What the subcommands that simulate share.
namespace vnpu::cli {

inline constexpr Option kModeOption{.names = "--mode",
                                    .value = "full|timing|functional",
                                    .help = "values and cycles, cycles alone, or values alone",
                                    .default_value = "full",
                                    .is_choice = true};

inline constexpr Option kMaxCommandsOption{
    .names = "--max-commands",
    .value = "N",
    .help = "a job that issues more commands counts as hung"};

inline constexpr Option kTimeoutOption{
    .names = "--timeout",
    .value = "TIME",
    .help = "a run that lasts longer, in simulated time, counts as hung"};

inline constexpr Option kThreadsOption{
    .names = "--threads", .value = "N", .help = "host threads for the arithmetic"};

/// With the mode, the limits and the threads set from those options.
testbench::RunOptions simulation_options(const Arguments& arguments);

}  // namespace vnpu::cli
