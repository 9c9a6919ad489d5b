#pragma once

#include <string>

#include "spec/support/error.hpp"
#include "testbench/report/json_parts.hpp"

namespace vnpu::testbench {

/// A report or a baseline whose version this vnpu reads. Anything else is an InputError.
Json read_report_file(const std::string& path);

/// Calls `use` with that file. A key that is missing or of the wrong type is an InputError.
template <typename Use>
auto with_report_file(const std::string& path, Use use) {
  const Json report = read_report_file(path);
  try {
    return with_context("'" + path + "'", [&] { return use(report); });
  } catch (const Json::exception& error) {
    throw InputError("'" + path + "' is not a whole report of `vnpu run`: " + error.what());
  }
}

}  // namespace vnpu::testbench
