#include "testbench/report/pattern_report.hpp"

#include <fmt/core.h>

#include <map>

namespace vnpu::testbench {

std::vector<TextRow> pattern_rows(const std::vector<PatternInfo>& patterns) {
  std::map<std::pair<std::string, std::string>, int> counts;
  for (const PatternInfo& pattern : patterns) {
    ++counts[{pattern.kind, pattern.detail}];
  }
  std::vector<TextRow> rows;
  for (const auto& [what, count] : counts) {
    rows.push_back(
        {rows.empty() ? "found" : "", fmt::format("{} x {}: {}", count, what.first, what.second)});
  }
  return rows;
}

}  // namespace vnpu::testbench
