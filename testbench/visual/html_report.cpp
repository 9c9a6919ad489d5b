#include "testbench/visual/html_report.hpp"

#include <fmt/core.h>

#include "embedded/kDiagnosisScript.hpp"
#include "embedded/kEnergyScript.hpp"
#include "embedded/kGenerationScript.hpp"
#include "embedded/kLayersScript.hpp"
#include "embedded/kPlatformScript.hpp"
#include "embedded/kReportScript.hpp"
#include "embedded/kSummaryScript.hpp"
#include "embedded/kTablesScript.hpp"
#include "embedded/kTimelineScript.hpp"
#include "testbench/page/page.hpp"
#include "testbench/visual/plot_data.hpp"

namespace vnpu::testbench {
namespace {

/// The page's data is the JSON report and, beside it, what only the page needs.
std::string report_page(const std::string& report_json, const Target& target,
                        const std::vector<const Program*>& programs,
                        std::optional<Timeline>& timeline, std::string_view script) {
  const Json data = {{"report", Json::parse(report_json)},
                     {"roofs", roofs_json(target, programs)},
                     {"timeline", timeline ? timeline_json(*timeline) : Json()}};
  const std::string path = data["report"].value("model", data["report"])["path"];
  const size_t folder = path.find_last_of('/', path.find_last_not_of('/'));
  return html_page(
      fmt::format("{} on {}", path.substr(folder + 1), target.name),
      data.dump(-1, ' ', false, Json::error_handler_t::replace),
      {embedded::kSummaryScript, embedded::kLayersScript, embedded::kDiagnosisScript,
       embedded::kTablesScript, embedded::kTimelineScript, embedded::kEnergyScript, script});
}

}  // namespace

std::string to_html(const Report& report, std::optional<Timeline> timeline) {
  return report_page(to_json(report), report.target->target, {&report.program}, timeline,
                     embedded::kReportScript);
}

std::string to_html(const GenerationReport& report, std::optional<Timeline> timeline) {
  return report_page(to_json(report), report.target.target, report.programs.all(), timeline,
                     embedded::kGenerationScript);
}

std::string platform_page(const std::string& report_json, const Target& target,
                          std::optional<Timeline> timeline) {
  const Program whole_device{.fingerprint = fingerprint_of(target)};
  return report_page(report_json, target, {&whole_device}, timeline, embedded::kPlatformScript);
}

}  // namespace vnpu::testbench
