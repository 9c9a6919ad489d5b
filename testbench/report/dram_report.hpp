#pragma once

#include <string>

#include "hw_models/ddr/trace_player.hpp"
#include "spec/target/loader.hpp"

// The report of `vnpu dram`, as text and as JSON.
namespace vnpu::testbench {

std::string to_text(const hw::TraceResult& result, const ResolvedTarget& target);
std::string to_json(const hw::TraceResult& result, const ResolvedTarget& target);

}  // namespace vnpu::testbench
