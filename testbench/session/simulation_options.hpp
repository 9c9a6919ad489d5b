#pragma once

#include "spec/target/loader.hpp"
#include "testbench/harness/harness.hpp"
#include "testbench/session/options.hpp"

// Turns a session's options into the chip and the harness's options.
namespace vnpu::testbench {

ResolvedTarget target_of(const SessionOptions& given);

/// The part of `target` that one job has, with --side-by-side.
Target share_of_one_job(Target target, const SessionOptions& given);

/// Without observers or instruments.
RunOptions simulation_options(const SessionOptions& given);

/// For random inputs.
int64_t seed_of(const SessionOptions& given);

}  // namespace vnpu::testbench
