#include "sc_main/options.hpp"
#include "sc_main/output.hpp"
#include "sc_main/workload.hpp"
#include "spec/program/program_file.hpp"
#include "spec/support/error.hpp"
#include "spec/support/files.hpp"

namespace vnpu::cli {
namespace {

ExitStatus execute_compile(const Arguments& arguments) {
  const Workload workload = load_workload(arguments, Weights::may_be_absent);
  if (!workload.graph) {
    throw InputError("'" + workload.report.path + "' is already compiled; give an ONNX model");
  }
  write_file(arguments.value(kProgramOutputOption), serialise(workload.report.program));
  publish(arguments, workload.report);
  return ExitStatus::success;
}

}  // namespace

Subcommand compile_subcommand() {
  return {"compile", "Compile an ONNX model to a program file",
          workload_options({kProgramOutputOption, kJsonOption}), execute_compile};
}

}  // namespace vnpu::cli
