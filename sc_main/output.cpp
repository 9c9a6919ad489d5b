#include "sc_main/output.hpp"

#include "sc_main/options.hpp"
#include "sc_main/terminal.hpp"
#include "spec/support/files.hpp"

namespace vnpu::cli {

void publish(const Arguments& arguments, const std::string& text, const std::string& json) {
  const std::string path = arguments.value(kJsonOption);
  print_lines(stdout, path == "-" ? json : text);
  if (arguments.has(kJsonOption) && path != "-") {
    write_file(path, json);
  }
}

void publish(const Arguments& arguments, const Report& report) {
  publish(arguments, report.text(), arguments.has(kJsonOption) ? report.json() : "");
  if (arguments.has(kHtmlOption)) {
    write_file(arguments.value(kHtmlOption), report.html());
  }
}

}  // namespace vnpu::cli
