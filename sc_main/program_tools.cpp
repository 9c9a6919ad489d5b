#include <fmt/core.h>

#include <cstdio>
#include "compiler/analysis/assembly/assembly.hpp"
#include "sc_main/options.hpp"
#include "sc_main/output.hpp"
#include "sc_main/session_options.hpp"
#include "sc_main/terminal.hpp"
#include "spec/program/program_file.hpp"
#include "spec/support/files.hpp"
#include "testbench/session/session.hpp"

namespace vnpu::cli {
namespace {

constexpr Option kAssemblyOption{.names = "TEXT",
                                 .value = "FILE",
                                 .help = "a program in assembly",
                                 .occurs = Occurs::required,
                                 .reads = Reads::file};

constexpr Option kTextOutputOption{.names = "-o,--output",
                                   .value = "TEXT",
                                   .help = "write the text there; - for standard output",
                                   .default_value = "-",
                                   .is_output_file = true,
                                   .may_be_a_stream = true};

constexpr Option kNoConstantsOption{
    .names = "--no-constants", .help = "leave out the constants, which are most of a model's text"};

Program read_program(const Arguments& arguments) {
  const std::string path = arguments.value(kProgramOption);
  return parse_program(read_file(path), path);
}

ExitStatus execute_disasm(const Arguments& arguments) {
  const std::string text = compiler::disassemble(
      read_program(arguments), arguments.has(kNoConstantsOption) ? compiler::Constants::omitted
                                                                 : compiler::Constants::included);
  if (arguments.value(kTextOutputOption) != "-") {
    write_file(arguments.value(kTextOutputOption), text);
  } else {
    publish(arguments, text, "");
  }
  return ExitStatus::success;
}

ExitStatus execute_asm(const Arguments& arguments) {
  const std::string path = arguments.value(kAssemblyOption);
  const Target target = load_target(arguments.value(kTargetOption), arguments.values(kSetOption));
  const Program program =
      compiler::assemble(read_text_file(path, 4 * kGiB), fingerprint_of(target), path);
  if (program.commands.empty()) {
    throw InputError(fmt::format("'{}' holds no command", path));
  }
  const std::vector<std::uint8_t> file = with_context(path, [&] { return serialise(program); });
  parse_program(file, "the program in '" + path + "'");  // write nothing that cannot be read back
  write_file(arguments.value(kProgramOutputOption), file);
  return ExitStatus::success;
}

ExitStatus execute_verify(const Arguments& arguments) {
  const Result result =
      Session(arguments.value(kProgramOption), session_options(arguments), Session::Purpose::verify)
          .verify();
  for (const std::string& warning : result.warnings) {
    print_lines(stderr, fmt::format("vnpu: warning: {}\n", warning));
  }
  publish(arguments, result.report);
  return result.passed ? ExitStatus::success : ExitStatus::check_failed;
}

}  // namespace

Subcommand disasm_subcommand() {
  return {"disasm",
          "Write a program as assembly",
          {kProgramOption, kTextOutputOption, kNoConstantsOption},
          execute_disasm};
}

Subcommand asm_subcommand() {
  return {"asm",
          "Make a program file from assembly",
          {kAssemblyOption, kProgramOutputOption, kTargetOption, kSetOption},
          execute_asm};
}

Subcommand verify_subcommand() {
  return {"verify",
          "Check a program's encodings, bounds and ordering without simulating",
          {kProgramOption, kTargetOption, kSetOption, kJsonOption},
          execute_verify};
}

}  // namespace vnpu::cli
