#pragma once

#include <functional>

#include "testbench/harness/harness.hpp"

// Job after job in one simulation, so that what one leaves in device memory is there for the next.

namespace vnpu::testbench {

struct Job {
  std::size_t program = 0;
  std::span<const Bytes> inputs;         // all but the resident ones
  std::size_t resident_inputs = 0;       // the last inputs, which earlier jobs have written
  std::int64_t length = 0;               // of a program with a cache
  bool reads_outputs = true;             // otherwise they only stay in device memory
  bool reads_cache = false;              // otherwise the result has only the other outputs
  std::vector<hw::Observer*> observers;  // of this job alone
};

/// The one job of run_program, at the length that the tools assume.
inline Job only_job(const Program& program, std::span<const Bytes> inputs) {
  return {.inputs = inputs,
          .length = program.assumed_length < 0 ? program.cache.most_length : program.assumed_length,
          .reads_cache = true};
}

using RunJob = std::function<RunResult(const Job&)>;

/// Loads the programs, and calls `application` as the control CPU's own. Their caches must be
/// alike, and become one. An input with the name, type and shape of an earlier program's output is
/// *resident*: it has that output's buffer. Throws as run_program does.
void run_series(std::span<const Program* const> programs, const Target& target,
                const RunOptions& options, const std::function<void(const RunJob&)>& application);

}  // namespace vnpu::testbench
