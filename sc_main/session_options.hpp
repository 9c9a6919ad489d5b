#pragma once

#include <vector>

#include "sc_main/subcommand.hpp"
#include "testbench/session/errors.hpp"
#include "testbench/session/options.hpp"

// The groups of options that the library reads, and the way from arguments to them.
namespace vnpu::cli {

/// Those that steer the compiler.
std::vector<Option> compiler_options();

/// The model, the chip and the inputs; then `others`; then the compiler's.
std::vector<Option> workload_options(const std::vector<Option>& others);

/// `others`, followed by the options of the checkers, the traces and fault injection.
std::vector<Option> with_instrument_options(std::vector<Option> others);

/// `others`, followed by the options of a control CPU that vnpu simulates.
std::vector<Option> with_cpu_options(std::vector<Option> others);

/// What the user gave, with the library's log and dumps going to the terminal.
SessionOptions session_options(const Arguments& arguments);

/// The finding itself is already in the log.
inline ExitStatus status_of(const FatalFinding& finding) {
  return finding.is_hang() ? ExitStatus::device_fault : ExitStatus::check_failed;
}

}  // namespace vnpu::cli
