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

/// With the mode and the limits set from those three options.
testbench::RunOptions simulation_options(const Arguments& arguments);

}  // namespace vnpu::cli
