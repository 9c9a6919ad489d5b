#pragma once

#include <span>

#include "testbench/report/json_parts.hpp"
#include "testbench/timeline/timeline.hpp"

// The data that the HTML report needs in addition to the JSON report.

namespace vnpu::testbench {

/// Coarsens the timeline if necessary, so that a browser can draw it quickly.
Json timeline_json(Timeline& timeline);

/// The roofline's data: the peak rates that apply to the programs, and the kind of arithmetic of
/// each layer of the first.
Json roofs_json(const Target& target, std::span<const Program* const> programs);

}  // namespace vnpu::testbench
