#pragma once

#include <string>

#include "sc_main/subcommand.hpp"
#include "testbench/session/session.hpp"

// Sends a report to standard output, and to the files of --json and --html.
namespace vnpu::cli {

/// Prints `text`, and writes `json` where --json says. With "--json -" it takes the text's place.
void publish(const Arguments& arguments, const std::string& text, const std::string& json);

/// The same, and writes the page where --html says.
void publish(const Arguments& arguments, const Report& report);

}  // namespace vnpu::cli
