#include "testbench/report/text_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "spec/support/text.hpp"

namespace vnpu::testbench {
namespace {

/// The columns that it takes on a terminal, which are never more than its bytes. fmt pads by them.
size_t display_width(const std::string& text) {
  const size_t padding = fmt::formatted_size("{:{}}", text, text.size()) - text.size();
  return text.size() - padding;
}

}  // namespace

std::string format_table(std::string_view alignment, const std::vector<TextRow>& rows) {
  std::vector<size_t> widths(alignment.size());
  for (const TextRow& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths.at(column) = std::max(widths.at(column), display_width(printable(row[column])));
    }
  }
  std::string text;
  for (const TextRow& row : rows) {
    TextRow cells;
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string cell = printable(row[column]);
      const std::string padding(widths[column] - display_width(cell), ' ');
      cells.push_back(alignment[column] == '>' ? padding + cell : cell + padding);
    }
    const std::string line = join(cells, "  ");
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string format_percent(int64_t part, int64_t whole) {
  return fmt::format("{:.1f}%", 100 * static_cast<double>(part) /
                                    static_cast<double>(std::max<int64_t>(whole, 1)));
}

}  // namespace vnpu::testbench
