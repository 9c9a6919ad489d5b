#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <deque>
#include <fstream>
#include <iostream>

#include "sc_main/debuggable.hpp"
#include "sc_main/session_options.hpp"
#include "sc_main/terminal.hpp"
#include "spec/support/byte_order_mark.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "spec/support/text.hpp"
#include "testbench/debugger/debugger.hpp"

namespace vnpu::cli {
namespace {

constexpr Option kDebuggedOption{.names = "FILE",
                                 .value = "FILE",
                                 .help = "RV32 firmware, an ONNX model or a compiled program",
                                 .occurs = Occurs::required,
                                 .reads = Reads::file};

constexpr Option kScriptOption{.names = "--script",
                               .value = "FILE",
                               .help = "take commands from a file, not from standard input",
                               .reads = Reads::file};

constexpr Option kExecuteOption{.names = "-e,--execute",
                                .value = "COMMANDS",
                                .help = "take these commands, separated by ; (after --script)",
                                .occurs = Occurs::repeated};

/// Commands from --script and --execute or, without those, from standard input.
class CommandSource {
 public:
  explicit CommandSource(const Arguments& arguments)
      : from_input_(!arguments.has(kScriptOption) && !arguments.has(kExecuteOption)),
        interactive_(from_input_ && isatty(STDIN_FILENO) != 0) {
    if (arguments.has(kScriptOption)) {
      const std::string path = arguments.value(kScriptOption);
      int number = 0;
      for (const std::string& line : split(read_text_file(path), '\n')) {
        lines_.push_back({fmt::format("{}:{}", path, ++number), line});
      }
    }
    for (const std::string& commands : arguments.values(kExecuteOption)) {
      for (const std::string& command : split(commands, ';')) {
        lines_.push_back({"--execute", command});
      }
    }
  }

  testbench::Console console() {
    return {.read_line = [this] { return next(); },
            .write = [](std::string_view text) { print_lines(stdout, text); },
            .complain = [this](const std::string& message) { return complain(message); }};
  }

  [[nodiscard]] bool reads_standard_input() const { return from_input_; }

  /// What ended a script early.
  [[nodiscard]] const std::optional<std::string>& error() const { return error_; }

 private:
  struct Line {
    std::string origin;
    std::string text;
  };

  static constexpr std::string_view kPrompt = "(vnpu) ";

  std::optional<std::string> next() {
    if (from_input_ && lines_.empty()) {
      read_input_line();
    }
    if (lines_.empty()) {
      return std::nullopt;
    }
    current_ = std::move(lines_.front());
    lines_.pop_front();
    if (!interactive_ && !trim(current_.text).empty()) {
      fmt::print("{}{}\n", kPrompt, printable(trim(current_.text)));
    }
    return current_.text;
  }

  void read_input_line() {
    fmt::print("{}", interactive_ ? kPrompt : "");
    std::fflush(stdout);
    if (std::string text; std::getline(std::cin, text)) {
      const std::string origin = fmt::format("standard input:{}", ++input_lines_);
      // A carriage return alone ends a line too, as it does in a script.
      for (const std::string& line : split(without_byte_order_mark(text), '\r')) {
        lines_.push_back({origin, line});
      }
    } else if (interactive_) {
      fmt::print("\n");
    }
  }

  bool complain(const std::string& message) {
    if (interactive_) {
      fmt::print("{}\n", printable(message));
    } else {
      error_ = fmt::format("{}: {}", current_.origin, message);
    }
    return interactive_;
  }

  bool from_input_;
  bool interactive_;
  std::int64_t input_lines_ = 0;
  std::deque<Line> lines_;
  Line current_;
  std::optional<std::string> error_;
};

bool is_elf_file(const std::string& path) {
  constexpr std::string_view kMagic = "\177ELF";
  std::string start(kMagic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kMagic || to_lower(path).ends_with(".elf");
}

bool offers(const std::vector<Option>& options, const Option& option) {
  return std::ranges::find(options, option.names, &Option::names) != options.end();
}

ExitStatus execute_debug(const Arguments& given) {
  const std::string path = given.value(kDebuggedOption);
  const bool is_firmware = is_elf_file(path);
  const Subcommand chosen = is_firmware ? boot_subcommand() : run_subcommand();
  for (const Option& option : (is_firmware ? run_subcommand() : boot_subcommand()).options) {
    if (given.has(option) && !offers(chosen.options, option)) {
      throw InputError(fmt::format("{} is for {}, which {} is not", option.names,
                                   is_firmware ? "a model or program" : "firmware", path));
    }
  }
  Arguments arguments = given;
  arguments.set(chosen.options.front(), {path});

  CommandSource source(arguments);
  if (source.reads_standard_input() &&
      arguments.given_options()["uart-input"] == std::vector<std::string>{"-"}) {
    throw InputError(
        "the debugger reads standard input, so --uart-input - needs --script or --execute");
  }
  const testbench::Console console = source.console();
  SessionOptions options = session_options(arguments);
  options.debugger = &console;
  const auto blame_script = [&] {
    std::fflush(stdout);
    if (source.error()) {
      throw InputError(*source.error());
    }
  };
  try {
    const ExitStatus status = (is_firmware ? boot_with : run_with)(arguments, options);
    blame_script();
    return status;
  } catch (const testbench::RunStopped&) {  // by the command `quit`
    blame_script();
    return ExitStatus::success;
  } catch (const std::runtime_error&) {
    blame_script();
    throw;
  }
}

}  // namespace

Subcommand debug_subcommand() {
  std::vector<Option> options{kDebuggedOption, kScriptOption, kExecuteOption};
  for (const Subcommand& subcommand : {run_subcommand(), boot_subcommand()}) {
    for (const Option& option : subcommand.options) {
      if (option.names.starts_with('-') && !offers(options, option)) {
        options.push_back(option);
      }
    }
  }
  return {"debug", "Step through firmware, a model or a program", options, execute_debug};
}

}  // namespace vnpu::cli
