#pragma once

#include "sc_main/subcommand.hpp"
#include "testbench/performance/batch.hpp"

// The options that regress and sweep share.
namespace vnpu::cli {

inline constexpr Option kPlanOption{
    .names = "--plan", .help = "run nothing; print the cases that are left, as JSON for a cluster"};

std::vector<Option> with_batch_options(std::vector<Option> others);

/// Without --output-dir, the results go to `name`.results.
testbench::BatchOptions batch_options(const Arguments& arguments, const std::string& name);

}  // namespace vnpu::cli
