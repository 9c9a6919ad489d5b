#pragma once

#include <string>
#include <vector>

#include "spec/target/loader.hpp"
#include "testbench/harness/hierarchy.hpp"

// The reports of `vnpu targets`, as text and as JSON.
namespace vnpu::testbench {

/// A line for each target.
std::string to_text(const std::vector<ResolvedTarget>& targets);
std::string to_json(const std::vector<ResolvedTarget>& targets);

/// A line for each module, with its sockets.
std::string to_text(const ModuleTree& hierarchy);
std::string to_json(const ModuleTree& hierarchy);

}  // namespace vnpu::testbench
