#pragma once

#include <vector>

#include "spec/program/program.hpp"
#include "testbench/report/text_table.hpp"

// The rows of a text report for the structures that the compiler's detectors found.
namespace vnpu::testbench {

/// A row for each distinct thing that the detectors found, with how often they did.
std::vector<TextRow> pattern_rows(const std::vector<PatternInfo>& patterns);

}  // namespace vnpu::testbench
