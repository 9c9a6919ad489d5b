#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "spec/support/quantity.hpp"
#include "spec/support/text.hpp"
#include "testbench/performance/markup.hpp"
#include "testbench/performance/verdict.hpp"
#include "testbench/report/text_table.hpp"

namespace vnpu::testbench {
namespace {

using Verdicts = std::vector<CaseVerdict>;

constexpr size_t kLayersOfFailure = 5;
constexpr auto kVerdictWords =
    std::to_array({"passed", "improved", "updated", "regressed", "no baseline", "error"});

const char* word_for(const CaseVerdict& verdict) {
  return kVerdictWords.at(static_cast<size_t>(verdict.kind));
}

int64_t count_of(const Verdicts& verdicts, CaseVerdict::Kind kind) {
  return std::ranges::count(verdicts, kind, &CaseVerdict::kind);
}

/// "12 cases: 11 passed, 1 regressed."
std::string tally_of(const Verdicts& verdicts) {
  std::vector<std::string> parts;
  for (size_t kind = 0; kind < kVerdictWords.size(); ++kind) {
    if (const int64_t count = count_of(verdicts, static_cast<CaseVerdict::Kind>(kind))) {
      parts.push_back(fmt::format("{} {}", count, kVerdictWords.at(kind)));
    }
  }
  return fmt::format("{} {}: {}.", verdicts.size(), verdicts.size() == 1 ? "case" : "cases",
                     join(parts));
}

std::vector<TextRow> verdict_rows(const Verdicts& verdicts) {
  std::vector<TextRow> rows{{"case", "result", "baseline", "cycles", "change"}};
  for (const CaseVerdict& verdict : verdicts) {
    TextRow& row = rows.emplace_back(TextRow{verdict.name, word_for(verdict), "", "", ""});
    if (verdict.cycles) {
      row[3] = format_count(*verdict.cycles);
    }
    if (verdict.difference) {
      const int64_t before = verdict.difference->before.whole.cycles;
      row[2] = format_count(before);
      row[4] = format_change(static_cast<double>(before), static_cast<double>(*verdict.cycles));
    }
  }
  return rows;
}

std::string markdown_table(std::string_view alignment, const std::vector<TextRow>& rows) {
  std::string text;
  for (const TextRow& row : rows) {
    for (const std::string& cell : row) {
      text += "| " + markdown_text(cell) + " ";
    }
    text += "|\n";
    if (&row == &rows.front()) {
      for (const char side : alignment) {
        text += side == '>' ? "| ---: " : "| --- ";
      }
      text += "|\n";
    }
  }
  return text;
}

std::string markdown_details(const CaseVerdict& verdict) {
  std::string text = fmt::format("\n## {}\n\n**{}:** {}\n", markdown_text(verdict.name),
                                 word_for(verdict), markdown_text(verdict.message));
  if (!verdict.difference) {
    return text;
  }
  std::vector<TextRow> settings{{"setting", "baseline", "now"}};
  for (const auto& [key, before, after] : verdict.difference->settings) {
    settings.push_back({key, before.value_or(""), after.value_or("")});
  }
  std::vector<TextRow> layers{{"layer", "baseline", "cycles", "why"}};
  for (const LayerChange& change : verdict.difference->layers) {
    if (layers.size() <= kLayersOfFailure) {
      layers.push_back({change.name(), format_count(change.before.cycles),
                        format_count(change.after.cycles), change.why()});
    }
  }
  return text + (settings.size() > 1 ? "\n" + markdown_table("<<<", settings) : "") +
         (layers.size() > 1 ? "\n" + markdown_table("<>><", layers) : "");
}

std::string junit_case(const std::string& suite_name, const CaseVerdict& verdict) {
  std::string text = fmt::format("    <testcase classname=\"{}\" name=\"{}\">\n",
                                 xml_text(suite_name), xml_text(verdict.name));
  if (verdict.fails()) {
    text += fmt::format(
        "      <{0} type=\"{1}\" message=\"{2}\">{3}</{0}>\n",
        verdict.kind == CaseVerdict::Kind::error ? "error" : "failure", word_for(verdict),
        xml_text(verdict.message),
        xml_text(verdict.difference ? to_text(*verdict.difference, kLayersOfFailure) : ""));
  }
  if (verdict.cycles) {
    text += fmt::format("      <system-out>{}: {} cycles</system-out>\n", word_for(verdict),
                        *verdict.cycles);
  }
  return text + "    </testcase>\n";
}

}  // namespace

std::string to_text(const Verdicts& verdicts) {
  std::string text = format_table("<<>>>", verdict_rows(verdicts));
  for (const CaseVerdict& verdict : verdicts) {
    if (verdict.fails()) {
      text += fmt::format("\n== {}: {}\n", printable(verdict.name), printable(verdict.message));
      text += verdict.difference ? to_text(*verdict.difference, kLayersOfFailure) : "";
    }
  }
  return fmt::format("{}\n{}{}\n", text, tally_of(verdicts),
                     count_of(verdicts, CaseVerdict::Kind::improved) > 0
                         ? " --update keeps the improvements from being lost again."
                         : "");
}

std::string to_markdown(const std::string& suite_name, const Verdicts& verdicts) {
  std::string text = fmt::format("# {}\n\n{}\n\n{}", markdown_text(suite_name), tally_of(verdicts),
                                 markdown_table("<<>>>", verdict_rows(verdicts)));
  for (const CaseVerdict& verdict : verdicts) {
    text += verdict.message.empty() ? "" : markdown_details(verdict);
  }
  return text;
}

std::string to_junit(const std::string& suite_name, const Verdicts& verdicts) {
  const int64_t errors = count_of(verdicts, CaseVerdict::Kind::error);
  const std::string totals = fmt::format(
      R"(name="{}" tests="{}" failures="{}" errors="{}")", xml_text(suite_name), verdicts.size(),
      std::ranges::count_if(verdicts, &CaseVerdict::fails) - errors, errors);
  std::string text = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n  <testsuite {0}>\n", totals);
  for (const CaseVerdict& verdict : verdicts) {
    text += junit_case(suite_name, verdict);
  }
  return text + "  </testsuite>\n</testsuites>\n";
}

}  // namespace vnpu::testbench
