#include "testbench/report/findings_report.hpp"

#include <fmt/core.h>

#include "spec/support/text.hpp"
#include "testbench/report/json_parts.hpp"

namespace vnpu::testbench {
namespace {

/// "no errors", "2 ERRORS" and so on.
std::string summarise(const compiler::Findings& findings) {
  const std::size_t errors = findings.errors().size();
  const std::string text =
      errors == 0 ? "no errors" : fmt::format("{} ERROR{}", errors, errors == 1 ? "" : "S");
  return findings.undecided().empty() ? text : text + ", but not everything could be checked";
}

}  // namespace

void add_hazard_rows(std::vector<TextRow>& rows, const compiler::Findings& hazards) {
  rows.push_back({"hazards", summarise(hazards)});
  for (const std::string& line : hazards.lines()) {
    rows.push_back({"", line});
  }
}

std::string to_text(const compiler::Findings& findings, const std::string& path) {
  return findings.text() + printable(path) + ": " + summarise(findings) + "\n";
}

Json findings_json(const compiler::Findings& findings) {
  Json json = {
      {"passed", findings.clean()}, {"errors", Json::array()}, {"undecided", findings.undecided()}};
  for (const compiler::Finding& error : findings.errors()) {
    json["errors"].push_back({{"kind", name_of(error.kind)},
                              {"offset", error.offset},
                              {"other_offset", or_null(error.other_offset)},
                              {"occurrences", error.occurrences},
                              {"message", error.message}});
  }
  return json;
}

std::string to_json(const compiler::Findings& findings, const std::string& path) {
  Json json = json_heading();
  json["path"] = path;
  json.update(findings_json(findings));
  return dump_json(json);
}

}  // namespace vnpu::testbench
