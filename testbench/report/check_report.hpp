#pragma once

#include <string>
#include <vector>

#include "testbench/report/json_parts.hpp"
#include "testbench/report/report.hpp"
#include "testbench/report/text_table.hpp"

// The parts of a report that judge a run's values: the checks, and the loss to --precision.

namespace vnpu::testbench {

/// What is lost, the tensor at fault and what to pass. The report must have a cause.
std::string describe_loss(const PrecisionReport& report);

void add_check_rows(std::vector<TextRow>& rows, const Simulation& simulation);
void add_check_json(Json& json, const Simulation& simulation);

}  // namespace vnpu::testbench
