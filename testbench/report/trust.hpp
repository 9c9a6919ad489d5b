// How far a latency can be trusted as a prediction for a real chip. docs/internals/silicon.md has
// the measurements behind it.
#pragma once

#include "testbench/report/json_parts.hpp"
#include "testbench/report/report.hpp"

namespace vnpu::testbench {

/// The `trust` object of docs/reference/reports.md. Its `statement` is the sentence that the text
/// report and the page show.
Json trust_json(const Program& program, const ResolvedTarget& target);

/// The report has a target.
Json trust_json(const Report& report);

}  // namespace vnpu::testbench
