#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Subcommands declare their options as data. Only command_line.cpp sees the parsing library.
namespace vnpu::cli {

enum class ExitStatus : uint8_t {
  success = 0,
  check_failed = 1,
  bad_input = 2,
  device_fault = 3,
  internal_error = 4,
};

enum class Occurs : uint8_t { optional, required, repeated };

/// Where in an option's value there may be the path of a file that is read.
enum class Reads : uint8_t {
  nothing,
  file,             // the whole value
  named_file,       // NAME=FILE, or the whole value
  file_at_address,  // FILE@ADDRESS
};

struct Option {
  std::string_view names;  // "-o,--output"; without a dash, a positional argument
  std::string_view value;  // "FILE"; "full|timing" for a choice; empty for a flag
  std::string_view help;
  std::string_view default_value;
  Occurs occurs = Occurs::optional;
  bool is_choice = false;
  bool is_output_file = false;
  bool may_be_a_stream = false;  // of an output file: "-" is standard output or error
  Reads reads = Reads::nothing;
  /// Of a directory for output: whether a file of that name may be written there.
  bool (*writes_in_directory)(std::string_view name) = nullptr;
};

/// What the user gave for each option.
class Arguments {
 public:
  void set(const Option& option, std::vector<std::string> values);

  [[nodiscard]] bool has(const Option& option) const { return !values(option).empty(); }
  /// The option's default if it was not given.
  [[nodiscard]] std::string value(const Option& option) const;
  [[nodiscard]] std::optional<std::string> value_if_given(const Option& option) const {
    return has(option) ? std::optional(value(option)) : std::nullopt;
  }
  [[nodiscard]] std::vector<std::string> values(const Option& option) const;
  [[nodiscard]] int64_t integer(const Option& option, int64_t lowest, int64_t highest) const;
  /// The options that were given, by long name without the dashes.
  [[nodiscard]] std::map<std::string, std::vector<std::string>> given_options() const;

 private:
  std::map<std::string_view, std::vector<std::string>> values_;
};

struct Subcommand {
  std::string_view name;
  std::string_view summary;
  std::vector<Option> options;
  ExitStatus (*execute)(const Arguments&) = nullptr;
};

Subcommand run_subcommand();
Subcommand generate_subcommand();
Subcommand compile_subcommand();
Subcommand estimate_subcommand();
Subcommand accuracy_subcommand();
Subcommand calibrate_subcommand();
Subcommand regress_subcommand();
Subcommand diff_subcommand();
Subcommand sweep_subcommand();
Subcommand inspect_subcommand();
Subcommand verify_subcommand();
Subcommand disasm_subcommand();
Subcommand asm_subcommand();
Subcommand targets_subcommand();
Subcommand dram_subcommand();
Subcommand pack_subcommand();
Subcommand boot_subcommand();
Subcommand debug_subcommand();
Subcommand serve_subcommand();
Subcommand tensors_subcommand();

/// Parses the command line and executes the subcommand that it names.
ExitStatus dispatch(std::vector<Subcommand> subcommands, int argc, const char* const* argv);

}  // namespace vnpu::cli
