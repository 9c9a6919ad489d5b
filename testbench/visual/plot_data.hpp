#pragma once

#include <span>

#include "testbench/report/json_parts.hpp"
#include "testbench/timeline/timeline.hpp"

// What a page needs beyond the JSON report.
namespace vnpu::testbench {

/// Coarsens the timeline, if need be, to what a browser draws briskly.
Json timeline_json(Timeline& timeline);

/// The peak rates that apply to those programs, and the arithmetic of each layer of the first.
Json roofs_json(const Target& target, std::span<const Program* const> programs);

}  // namespace vnpu::testbench
