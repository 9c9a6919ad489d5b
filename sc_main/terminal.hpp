#pragma once

#include <cstdio>
#include <string_view>

namespace vnpu::cli {

/// Prints lines that may hold a user's names, on a line free of progress and after all earlier
/// output. Control characters other than the line feeds become \xNN.
void print_lines(std::FILE* stream, std::string_view text);

}  // namespace vnpu::cli
