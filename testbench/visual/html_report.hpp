#pragma once

#include <optional>
#include <string>

#include "testbench/generation/generation_report.hpp"
#include "testbench/report/report.hpp"
#include "testbench/timeline/timeline.hpp"

namespace vnpu::testbench {

/// The report as one page, with the parts for which it has the figures.
std::string to_html(const Report& report, std::optional<Timeline> timeline);
std::string to_html(const GenerationReport& report, std::optional<Timeline> timeline);

}  // namespace vnpu::testbench
