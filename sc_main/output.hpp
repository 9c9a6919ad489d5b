#pragma once

#include <string>

#include "sc_main/subcommand.hpp"
#include "testbench/report/report.hpp"

namespace vnpu::cli {

/// Prints `text`, and writes `json` where --json says. With "--json -" it takes the text's place.
void publish(const Arguments& arguments, const std::string& text, const std::string& json);

void publish(const Arguments& arguments, const testbench::Report& report);

}  // namespace vnpu::cli
