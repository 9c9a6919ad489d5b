#include "testbench/platform/platform_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "testbench/report/figures.hpp"
#include "testbench/report/json_parts.hpp"
#include "testbench/visual/html_report.hpp"

namespace vnpu::testbench {
namespace {

Json finding_json(const Finding& finding) {
  return {{"check", info_of(finding.check).name},
          {"severity", finding.severity == Severity::fatal ? "fatal" : "warning"},
          {"time_us", static_cast<double>(finding.time_ps) / 1e6},
          {"core", finding.core ? Json(*finding.core) : Json()},
          {"firmware", finding.firmware},
          {"also", finding.also},
          {"subject", finding.subject},
          {"problem", finding.problem},
          {"fix", finding.fix},
          {"count", finding.count}};
}

Json hazards_json(const PlatformReport& report) {
  Json json = findings_json({});
  json["passed"] = !report.has_hazards();
  for (const compiler::Findings& findings : *report.hazards) {
    const Json more = findings_json(findings);
    for (const char* list : {"errors", "undecided"}) {
      json[list].insert(json[list].end(), more[list].begin(), more[list].end());
    }
  }
  return json;
}

Json tally_json(Coverage::Tally tally) {
  return {{"exercised", tally.exercised}, {"total", tally.total}};
}

Json coverage_json(const Coverage& coverage) {
  Json json = {{"summary",
                {{"fields", tally_json(coverage.field_tally())},
                 {"values", tally_json(coverage.value_tally())},
                 {"interrupts", tally_json(coverage.source_tally())}}}};
  for (const Coverage::Field& field : coverage.fields) {
    json["fields"].push_back({{"name", field.name},
                              {"reads", field.reads},
                              {"writes", field.writes},
                              {"values_read", field.values_read},
                              {"values_written", field.values_written},
                              {"exercised", field.is_exercised()},
                              {"missing_values", field.missing_values()}});
  }
  for (const Coverage::Source& source : coverage.sources) {
    json["interrupts"].push_back({{"name", source.name},
                                  {"fired", source.fired},
                                  {"forced", source.forced},
                                  {"signalled", source.signalled},
                                  {"cleared", source.cleared}});
  }
  return json;
}

}  // namespace

const Finding* PlatformReport::fatal() const {
  const bool ended = !findings.empty() && findings.back().severity == Severity::fatal;
  return ended ? &findings.back() : nullptr;
}

bool PlatformReport::has_hazards() const {
  return hazards && !std::ranges::all_of(*hazards, &compiler::Findings::clean);
}

bool PlatformReport::passed() const {
  return end.outcome != PlatformEnd::Outcome::failed && end.exit_code == 0 && fatal() == nullptr &&
         !has_hazards();
}

const char* job_status_name(const vnpu_completion* record) {
  constexpr std::array kNames{"pending", "done", "faulted", "preempted"};
  return record == nullptr ? "abandoned" : kNames.at(record->status);
}

std::string to_text(const PlatformReport& report) {
  std::string text;
  if (report.hazards) {
    for (const compiler::Findings& findings : *report.hazards) {
      text += findings.text();
    }
    text += fmt::format("vnpu: the hazard detector found {} in {} job{}\n",
                        report.has_hazards() ? "ERRORS" : "no errors", report.job_count,
                        report.job_count == 1 ? "" : "s");
  }
  const auto share = [](Coverage::Tally tally) {
    return fmt::format("{} of {}", tally.exercised, tally.total);
  };
  return text + fmt::format("vnpu: register coverage: {} fields, {} values, {} interrupt sources\n",
                            share(report.coverage.field_tally()),
                            share(report.coverage.value_tally()),
                            share(report.coverage.source_tally()));
}

std::string to_json(const PlatformReport& report) {
  constexpr std::array kOutcomes{"exited", "failed", "stopped"};
  const PlatformEnd& end = report.end;
  Json json = json_heading();
  json["path"] = report.path;
  json["target"] = report.target.target.name;
  json["options"] = report.options;
  json["mode"] = name_of(report.mode);
  json["passed"] = report.passed();
  json["outcome"] = kOutcomes.at(static_cast<std::size_t>(end.outcome));
  json["exit_code"] = end.outcome == PlatformEnd::Outcome::exited ? Json(end.exit_code) : Json();
  json["failure"] = end.failure.empty() ? Json() : Json(end.failure);
  json["simulated_us"] = end.simulated_s * 1e6;
  json["instructions"] = end.instructions ? Json(*end.instructions) : Json();
  json["host"]["simulation_s"] = report.host_s;
  json["findings"] = Json::array();
  for (const Finding& finding : report.findings) {
    json["findings"].push_back(finding_json(finding));
  }
  if (report.hazards) {
    json["hazards"] = hazards_json(report);
  }
  json["job_count"] = report.job_count;
  json["jobs"] = Json::array();
  for (const JobSummary& job : report.jobs) {
    json["jobs"].push_back({{"core", job.core},
                            {"begin_cycle", job.begin_cycle},
                            {"cycles", job.cycles},
                            {"tag", job.tag},
                            {"status", job.status}});
  }
  json["coverage"] = coverage_json(report.coverage);
  json["resolved_target"] = values_json(report.target);
  return dump_json(json);
}

std::string to_html(const PlatformReport& report) {
  return platform_page(to_json(report), report.target.target, report.timeline);
}

}  // namespace vnpu::testbench
