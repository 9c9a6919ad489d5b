// All that the command line prints goes through here.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

namespace vnpu::cli {

/// Prints lines that may hold a user's names, on a line free of progress and after all earlier
/// output. Control characters other than the line feeds become \xNN.
void print_lines(std::FILE* stream, std::string_view text);

/// Flushes standard output. If any write to it has failed, says so.
std::optional<std::string> standard_output_failure();

}  // namespace vnpu::cli
