#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <sstream>

#include "hw_models/soc/report_logging.hpp"
#include "sc_main/completion.hpp"
#include "sc_main/options.hpp"
#include "sc_main/subcommand.hpp"
#include "sc_main/terminal.hpp"
#include "spec/support/error.hpp"
#include "spec/support/log.hpp"
#include "spec/support/text.hpp"
#include "spec/version.hpp"
#include "testbench/session/option_values.hpp"

namespace vnpu::cli {
namespace {

CLI::Option* declare_option(CLI::App& parser, const Option& option) {
  const std::string names(option.names);
  std::string help(option.help);
  if (!option.default_value.empty()) {
    help += fmt::format(" (default: {})", option.default_value);
  }
  if (option.value.empty()) {
    return parser.add_flag(names)->description(help)->disable_flag_override();
  }
  CLI::Option* declared = parser.add_option(names)->description(help);
  declared->type_name(names.starts_with('-') ? std::string(option.value) : "");
  declared->required(option.occurs == Occurs::required);
  if (option.occurs == Occurs::repeated) {
    declared->take_all();
  }
  return declared;
}

void require_known_subcommand(const std::vector<Subcommand>& subcommands, const std::string& word) {
  std::vector<std::string> names;
  for (const Subcommand& subcommand : subcommands) {
    if (names.emplace_back(subcommand.name) == word) {
      return;
    }
  }
  throw InputError(fmt::format("unknown subcommand '{}': the subcommands are {}{}", word,
                               join(names), did_you_mean(word, names)));
}

/// What was given for the option, with a choice checked and in lower case.
std::vector<std::string> values_of(const Option& option, const CLI::Option& parsed) {
  std::vector<std::string> values = parsed.reduced_results();
  for (std::string& value : values) {
    value = option.is_choice ? testbench::require_choice(option.names, value, option.value) : value;
  }
  return values;
}

/// The existing files that the operands and the options name for reading.
std::vector<std::string> files_to_read(const Subcommand& subcommand, const Arguments& arguments) {
  std::vector<std::string> paths;
  for (const Option& option : subcommand.options) {
    for (const std::string& text : arguments.values(option)) {
      if (option.reads == Reads::file_at_address) {
        paths.push_back(text.substr(0, text.rfind('@')));
      } else if (option.reads != Reads::nothing) {
        paths.push_back(text);
      }
      if (option.reads == Reads::named_file && text.find('=') != std::string::npos) {
        paths.push_back(testbench::split_assignment(option.names, option.value, text).second);
      }
    }
  }
  std::erase_if(paths, [](const std::string& path) {
    std::error_code is_missing;
    return !std::filesystem::is_regular_file(path, is_missing);
  });
  return paths;
}

/// Refuses a file to read that has the place and the name of one that `option` writes.
void protect_from_output_directory(const std::vector<std::string>& sources, const Option& option,
                                   const std::filesystem::path& directory) {
  for (const std::string& source : sources) {
    std::error_code error;
    for (const auto& path :
         {std::filesystem::path(source), std::filesystem::canonical(source, error)}) {
      const std::string name = path.filename();
      if (option.writes_in_directory(name) &&
          std::filesystem::equivalent(directory / name, source, error)) {
        throw InputError(
            fmt::format("{} would overwrite '{}', which is being read; name another folder",
                        option.names, source));
      }
    }
  }
}

/// Refuses an output file that is also read, or is another output, under any name.
void protect_files(const Subcommand& subcommand, const Arguments& arguments) {
  const std::vector<std::string> sources = files_to_read(subcommand, arguments);
  std::map<std::filesystem::path, std::string_view> writers;
  for (const Option& output : subcommand.options) {
    const std::string path = arguments.value(output);
    if (output.writes_in_directory != nullptr && arguments.has(output)) {
      protect_from_output_directory(sources, output, path);
    }
    std::error_code error;
    if (output.is_output_file && path == "-" && !output.may_be_a_stream) {
      throw InputError(fmt::format("{} cannot go to standard output; name a file", output.names));
    }
    if (!output.is_output_file || path.empty() || path == "-" ||
        std::filesystem::is_other(path, error)) {
      continue;
    }
    for (const std::string& source : sources) {
      if (std::filesystem::equivalent(path, source, error)) {
        throw InputError(
            fmt::format("{} would overwrite '{}', which is being read; name another file",
                        output.names, source));
      }
    }
    const auto [earlier, is_first] = writers.emplace(
        std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error),
        output.names);
    if (!is_first && !error) {
      throw InputError(fmt::format("{} and {} would both write '{}'; name another file",
                                   earlier->second, output.names, path));
    }
  }
}

ExitStatus execute_with_logging(const Subcommand& subcommand, const Arguments& arguments) {
  with_context(kLogOption.names, [&] { set_log_rules(arguments.values(kLogOption)); });
  hw::log_systemc_reports(arguments.has(kLogOption));
  const ExitStatus status = subcommand.execute(arguments);
  for (const std::string& pattern : unmatched_log_patterns()) {
    Logger("vnpu").warn("{}: '{}' matched no logger", kLogOption.names, pattern);
  }
  return status;
}

}  // namespace

ExitStatus dispatch(std::vector<Subcommand> subcommands, int argc, const char* const* argv) {
  for (Subcommand& subcommand : subcommands) {
    subcommand.options.push_back(kLogOption);
  }
  CLI::App parser("A cycle-approximate virtual NPU with its firmware and ONNX compiler.", "vnpu");
  parser.set_version_flag("--version", std::string("vnpu ") + kVersion);
  const CLI::Option* completion =
      parser.add_flag("--completion")->description("Print a script that makes bash complete vnpu");
  parser.require_subcommand(0, 1);
  parser.get_formatter()->column_width(34);
  std::map<const CLI::Option*, const Option*> declared;
  for (const Subcommand& subcommand : subcommands) {
    CLI::App* branch =
        parser.add_subcommand(std::string(subcommand.name), std::string(subcommand.summary));
    for (const Option& option : subcommand.options) {
      declared[declare_option(*branch, option)] = &option;
    }
  }

  if (argc > 1 && argv[1][0] != '-') {
    require_known_subcommand(subcommands, argv[1]);
  }
  try {
    parser.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::ostringstream text;  // the help, or an error that quotes the arguments
    const bool is_help = parser.exit(error, text, text) == 0;
    print_lines(is_help ? stdout : stderr, text.str());
    return is_help ? ExitStatus::success : ExitStatus::bad_input;
  }

  if (completion->count() > 0) {
    print_lines(stdout, bash_completion(subcommands));
    return ExitStatus::success;
  }
  Arguments arguments;
  for (const auto& [parsed, option] : declared) {
    if (parsed->count() > 0) {
      arguments.set(*option, values_of(*option, *parsed));
    }
  }
  for (const Subcommand& subcommand : subcommands) {
    if (parser.got_subcommand(std::string(subcommand.name))) {
      protect_files(subcommand, arguments);
      return execute_with_logging(subcommand, arguments);
    }
  }
  print_lines(stderr, parser.help());
  return ExitStatus::bad_input;
}

}  // namespace vnpu::cli
