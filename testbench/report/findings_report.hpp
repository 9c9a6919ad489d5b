#pragma once

#include <string>
#include <vector>

#include "compiler/analysis/verifier/findings.hpp"
#include "testbench/report/text_table.hpp"

// The findings of `vnpu verify` and of the hazard detector, as text and as JSON.
namespace vnpu::testbench {

/// The rows of a run's summary for what the hazard detector found.
void add_hazard_rows(std::vector<TextRow>& rows, const compiler::Findings& hazards);

std::string to_text(const compiler::Findings& findings, const std::string& path);
std::string to_json(const compiler::Findings& findings, const std::string& path);

}  // namespace vnpu::testbench
