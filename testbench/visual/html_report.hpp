#pragma once

#include <optional>
#include <string>

#include "testbench/generation/generation_report.hpp"
#include "testbench/report/report.hpp"
#include "testbench/timeline/timeline.hpp"

// Writes the report of --html.

namespace vnpu::testbench {

/// One page, with only those parts for which the report has data.
std::string to_html(const Report& report, std::optional<Timeline> timeline);
std::string to_html(const GenerationReport& report, std::optional<Timeline> timeline);

/// The page of a driver's run, from the JSON of a PlatformReport.
std::string platform_page(const std::string& report_json, const Target& target,
                          std::optional<Timeline> timeline);

}  // namespace vnpu::testbench
