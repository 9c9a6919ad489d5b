#include "sc_main/terminal.hpp"

#include "spec/support/progress.hpp"
#include "spec/support/text.hpp"

namespace vnpu::cli {

void print_lines(std::FILE* stream, std::string_view text) {
  std::vector<std::string> lines = split(text, '\n');
  for (std::string& line : lines) {
    line = printable(line);
  }
  erase_progress_line();
  std::fflush(stdout);
  std::fputs(join(lines, "\n").c_str(), stream);
}

}  // namespace vnpu::cli
