#pragma once

#include <optional>
#include <string>
#include <vector>

#include "testbench/performance/difference.hpp"
#include "testbench/performance/suite.hpp"

namespace vnpu::testbench {

struct CaseVerdict {
  enum class Kind : uint8_t { passed, improved, updated, regressed, no_baseline, error };

  std::string name;
  Kind kind = Kind::passed;
  std::string message;  // the figures that are beyond their tolerances, or the error
  std::optional<int64_t> cycles;
  std::optional<RunDifference> difference;  // from the baseline

  [[nodiscard]] bool fails() const { return kind >= Kind::regressed; }
};

/// Holds each outcome against its baseline, and with `update` then makes it the baseline.
std::vector<CaseVerdict> judge_suite(const Suite& suite, const std::vector<CaseOutcome>& outcomes,
                                     bool update);

std::string to_text(const std::vector<CaseVerdict>& verdicts);
std::string to_markdown(const std::string& suite_name, const std::vector<CaseVerdict>& verdicts);
std::string to_junit(const std::string& suite_name, const std::vector<CaseVerdict>& verdicts);

}  // namespace vnpu::testbench
