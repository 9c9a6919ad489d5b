#pragma once

#include <vector>

#include "spec/program/program.hpp"
#include "testbench/report/text_table.hpp"

namespace vnpu::testbench {

/// A row for each distinct thing that the detectors found, with how often they did.
std::vector<TextRow> pattern_rows(const std::vector<PatternInfo>& patterns);

}  // namespace vnpu::testbench
