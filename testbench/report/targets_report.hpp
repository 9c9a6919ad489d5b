#pragma once

#include <string>
#include <vector>

#include "spec/target/loader.hpp"

namespace vnpu::testbench {

/// A line for each target.
std::string to_text(const std::vector<ResolvedTarget>& targets);
std::string to_json(const std::vector<ResolvedTarget>& targets);

}  // namespace vnpu::testbench
