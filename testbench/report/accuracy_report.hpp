#pragma once

#include <string>
#include <vector>

#include "compiler/analysis/reference/layer_errors.hpp"

// The report of `vnpu accuracy`, as text and as JSON.
namespace vnpu::testbench {

/// What `vnpu accuracy` found.
struct AccuracyReport {
  std::string model;
  std::string float_model;
  std::string precision;
  compiler::ModelErrors errors;
  std::vector<std::string> notes;
};

std::string to_text(const AccuracyReport& report);
std::string to_json(const AccuracyReport& report);

}  // namespace vnpu::testbench
