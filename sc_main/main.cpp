#include <fmt/core.h>

#include <cstdio>
#include <exception>
#include <new>

#include "sc_main/session_options.hpp"
#include "sc_main/subcommand.hpp"
#include "sc_main/terminal.hpp"
#include "spec/support/error.hpp"
#include "spec/support/interruption.hpp"
#include "spec/support/progress.hpp"
#include "spec/support/text.hpp"
#include "testbench/session/errors.hpp"

namespace vnpu::cli {
namespace {

ExitStatus fail_with(ExitStatus status, std::string_view kind, std::string_view message) {
  print_lines(stderr, fmt::format("vnpu: {}: {}\n", kind, trim(message)));
  return status;
}

ExitStatus execute_command_line(int argc, const char* const* argv) {
  try {
    return dispatch(
        {run_subcommand(),       generate_subcommand(), compile_subcommand(), estimate_subcommand(),
         accuracy_subcommand(),  inspect_subcommand(),  verify_subcommand(),  disasm_subcommand(),
         asm_subcommand(),       targets_subcommand(),  dram_subcommand(),    pack_subcommand(),
         boot_subcommand(),      debug_subcommand(),    serve_subcommand(),   tensors_subcommand(),
         calibrate_subcommand(), regress_subcommand(),  diff_subcommand(),    sweep_subcommand()},
        argc, argv);
  } catch (const InputError& error) {
    return fail_with(ExitStatus::bad_input, "error", error.what());
  } catch (const Interrupted& interrupted) {
    fail_with(ExitStatus::success, "interrupted", interrupted.what());
    end_as_interrupted();
  } catch (const FatalFinding& finding) {
    return status_of(finding);
  } catch (const DeviceFailure& error) {
    return fail_with(ExitStatus::device_fault, "device error", error.what());
  } catch (const std::bad_alloc&) {
    return fail_with(ExitStatus::bad_input, "error",
                     "the host is out of memory; --mode timing needs less");
  } catch (const std::exception& error) {
    if (standard_output_failure()) {  // fmt::print throws then
      return ExitStatus::bad_input;
    }
    return fail_with(ExitStatus::internal_error, "internal error (a bug in vnpu)", error.what());
  }
}

/// Output that was lost outranks any other result.
ExitStatus finish_output(ExitStatus status) {
  const auto failure = standard_output_failure();
  return failure ? fail_with(ExitStatus::bad_input, "error", *failure) : status;
}

}  // namespace
}  // namespace vnpu::cli

int main(int argc, char** argv) {
  vnpu::handle_interruptions();
  vnpu::show_progress_on_terminal();
  return static_cast<int>(vnpu::cli::finish_output(vnpu::cli::execute_command_line(argc, argv)));
}
