#include "sc_main/terminal.hpp"

#include <cerrno>
#include <system_error>

#include "spec/support/progress.hpp"
#include "spec/support/text.hpp"

namespace vnpu::cli {
namespace {

/// Returns the errno of the first failure that was seen, or zero.
int flush_standard_output() {
  static int first_error = 0;
  if ((std::fflush(stdout) != 0 || std::ferror(stdout) != 0) && first_error == 0) {
    first_error = errno != 0 ? errno : EIO;
  }
  return first_error;
}

}  // namespace

void print_lines(std::FILE* stream, std::string_view text) {
  erase_progress_line();
  flush_standard_output();
  std::fputs(printable_lines(text).c_str(), stream);
  flush_standard_output();
}

std::optional<std::string> standard_output_failure() {
  const int error = flush_standard_output();
  if (error == 0) {
    return std::nullopt;
  }
  return "cannot write to standard output: " + std::generic_category().message(error);
}

}  // namespace vnpu::cli
