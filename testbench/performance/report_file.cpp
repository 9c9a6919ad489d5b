#include "testbench/performance/report_file.hpp"

#include <fmt/core.h>

#include "spec/support/files.hpp"
#include "testbench/performance/run_figures.hpp"
#include "testbench/report/report.hpp"

namespace vnpu::testbench {
namespace {

constexpr int kDeepestReportNesting = 16;

void require_version(const Json& report, const char* key, int version, const std::string& path) {
  if (report.contains(key) && report[key] != version) {
    throw InputError(fmt::format("'{}' has {} {}, but this vnpu reads {}", path, key,
                                 report[key].dump(), version));
  }
}

}  // namespace

Json read_report_file(const std::string& path) {
  const auto limit_nesting = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kDeepestReportNesting) {
      throw InputError(fmt::format("'{}' is nested more deeply than any report", path));
    }
    return true;
  };
  Json report;
  try {
    report = Json::parse(read_text_file(path, 256 * kMiB), limit_nesting);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("'{}' is not JSON in UTF-8: {}", path, error.what()));
  }
  if (!report.contains("schema")) {
    throw InputError(fmt::format("'{}' is not a report; `vnpu run --json FILE` writes one", path));
  }
  require_version(report, "schema", kReportSchema, path);
  require_version(report, "baseline_format", kBaselineFormat, path);
  return report;
}

}  // namespace vnpu::testbench
