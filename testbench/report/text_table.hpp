#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// Lays out the tables of the text reports.
namespace vnpu::testbench {

using TextRow = std::vector<std::string>;

/// Lines of aligned columns. `alignment` has '<' or '>' for each column. Control characters, which
/// could drive a terminal, are shown as \xNN.
std::string format_table(std::string_view alignment, const std::vector<TextRow>& rows);

/// "12.5%".
std::string format_percent(int64_t part, int64_t whole);

}  // namespace vnpu::testbench
