#include <fmt/core.h>

#include <cstddef>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "sc_main/options.hpp"
#include "sc_main/session_options.hpp"
#include "sc_main/terminal.hpp"
#include "spec/program/program_file.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"
#include "testbench/session/simulation_options.hpp"
#include "testbench/session/workload.hpp"
#include "testbench/tensor_io/conform.hpp"

namespace vnpu::cli {
namespace {

constexpr Option kRawDirectoryOption{
    .names = "--raw-dir",
    .value = "DIR",
    .help = "write input_0.raw, ... there; with --output-dir, read output_0.raw, ... from there",
    .occurs = Occurs::required};

constexpr Option kSkipUnknownOption{
    .names = "--skip-unknown",
    .help = "allow an --input that the program lacks, as it does one that was compiled in"};

void write_raw_inputs(const Program& program, const Arguments& arguments) {
  const SessionOptions given = session_options(arguments);
  const std::string directory = arguments.value(kRawDirectoryOption);
  const testbench::InputFiles files = testbench::read_input_files(given);
  if (!arguments.has(kSkipUnknownOption)) {
    testbench::require_known_inputs(files, testbench::tensor_names(program.inputs));
  }
  make_directories(directory);
  for (std::size_t index = 0; index < program.inputs.size(); ++index) {
    const TensorInfo& input = program.inputs[index];
    const auto file = files.find(input.name);
    if (file == files.end()) {
      print_lines(stdout, fmt::format("note: input '{}' was not given, so it is random (seed {})\n",
                                      input.name, testbench::seed_of(given)));
    }
    const compiler::Bytes bytes = file != files.end()
                                      ? testbench::input_from_file(file->second, input)
                                      : testbench::random_input(input, testbench::seed_of(given));
    write_file(fmt::format("{}/input_{}.raw", directory, index), bytes);
  }
}

std::vector<compiler::Bytes> read_raw_outputs(const Program& program,
                                              const std::string& directory) {
  std::vector<compiler::Bytes> values;
  for (const TensorInfo& output : program.outputs) {
    const std::string path = fmt::format("{}/output_{}.raw", directory, values.size());
    std::vector<uint8_t> bytes = read_file(path);
    if (std::cmp_not_equal(bytes.size(), bytes_of(output))) {
      throw InputError(fmt::format("{} has {} bytes, but {} has {}", path, bytes.size(),
                                   testbench::describe(output), bytes_of(output)));
    }
    values.emplace_back(std::move(bytes));
  }
  return values;
}

ExitStatus execute_tensors(const Arguments& arguments) {
  const std::string path = arguments.value(kProgramOption);
  bool has_constants = false;
  const Program program = parse_program_outline(read_file(path), path, has_constants);
  if (!arguments.has(kOutputDirectoryOption)) {
    write_raw_inputs(program, arguments);
  } else if (arguments.has(kInputOption) || arguments.has(kSeedOption)) {
    throw InputError("--output-dir converts outputs, so it takes neither --input nor --seed");
  } else {
    testbench::write_outputs(arguments.value(kOutputDirectoryOption), program.outputs,
                             read_raw_outputs(program, arguments.value(kRawDirectoryOption)));
  }
  return ExitStatus::success;
}

}  // namespace

Subcommand tensors_subcommand() {
  return {"tensors",
          "Convert a program's inputs to raw bytes for a driver, or its raw outputs to .npy",
          {kProgramOption, kRawDirectoryOption, kInputOption, kSeedOption, kSkipUnknownOption,
           kOutputDirectoryOption},
          execute_tensors};
}

}  // namespace vnpu::cli
